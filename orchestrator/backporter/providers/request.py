"""The body of a Chat Completions request."""

import json
from typing import Any

from backporter.providers.chat import ChatRequest, Json, Tool
from backporter.providers.dialect import Dialect
from backporter.providers.history import REASONING_FIELDS, wire_messages
from backporter.providers.settings import Capabilities, ModelSettings

_TOOLS_AS_TEXT = (
    'To call a tool, write <tool_call>{"name": NAME, "arguments": {...}}</tool_call> and stop. '
    "The tools are:\n"
)
# Some servers refuse these. Whoever runs the tool checks the arguments in full anyway.
_UNPORTABLE = {"$schema", "additionalProperties", "exclusiveMinimum", "exclusiveMaximum"}


def build_body(
    request: ChatRequest, settings: ModelSettings, dialect: Dialect, *, streamed: bool
) -> Json:
    capabilities = settings.capabilities
    choice = request.tool_choice
    tools = () if choice == "none" else request.tools  # servers ignore "none"
    as_text = bool(tools) and not dialect.tools and settings.leak_policy == "run"
    messages = list(request.messages)
    if as_text:
        listing = "\n".join(json.dumps(tool["function"]) for tool in tools)
        messages.append({"role": "system", "content": _TOOLS_AS_TEXT + listing})
    body: Json = {
        "model": request.model or settings.model,
        "messages": wire_messages(messages, dialect, calls_as_text=as_text),
        "max_tokens": settings.max_output_tokens,
        "temperature": settings.temperature,
        "top_p": settings.top_p,
        "reasoning_effort": settings.reasoning_effort,
        **{key: value for key, value in request.options.items() if value is not None},
        "parallel_tool_calls": None,
    }
    body[dialect.token_field] = body.pop("max_tokens")
    if capabilities.reasoning_request_field == "none":
        del body["reasoning_effort"]
    if tools and dialect.tools:
        body["tools"] = [_plain_tool(tool) for tool in tools]
        body["parallel_tool_calls"] = parallel_calls(request, capabilities)
        if capabilities.supports_tool_choice:
            body["tool_choice"] = choice if choice in capabilities.tool_choice_values else "auto"
    if streamed:
        body["stream"] = True
        if capabilities.supports_response_usage:
            body["stream_options"] = {"include_usage": True}
    return {key: value for key, value in body.items() if value is not None}


def parallel_calls(request: ChatRequest, capabilities: Capabilities) -> bool | None:
    declared = capabilities.supports_parallel_tool_calls
    return False if declared is False else request.options.get("parallel_tool_calls", declared)


def features(body: Json) -> tuple[str, ...]:
    """What the request asks of the server, without any of its content."""
    found = set(body) - {"model", "messages"}
    for message in body["messages"]:
        if isinstance(message["content"], list):
            found.add("content_array")
        if any(field in message for field in REASONING_FIELDS):
            found.add("reasoning_replay")
    return tuple(sorted(found))


def _plain_tool(tool: Tool) -> Tool:
    function = tool["function"]
    if function.get("strict") or "parameters" not in function:
        return tool
    return tool | {"function": function | {"parameters": _plain_schema(function["parameters"])}}


def _plain_schema(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_plain_schema(one) for one in schema]
    if not isinstance(schema, dict):
        return {}  # `true`, which Ollama refuses
    plain = {}
    for key, value in schema.items():
        if key in ("properties", "$defs", "definitions") and isinstance(value, dict):
            plain[key] = {name: _plain_schema(one) for name, one in value.items()}
        elif key in ("items", "prefixItems", "anyOf", "oneOf", "allOf"):
            plain[key] = _plain_schema(value)
        elif key not in _UNPORTABLE and (key != "pattern" or _is_anchored(str(value))):
            plain[key] = value
    return plain


def _is_anchored(pattern: str) -> bool:
    """llama-server refuses any other."""
    return pattern.startswith("^") and pattern.endswith("$")
