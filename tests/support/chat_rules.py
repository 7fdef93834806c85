"""What the scripted server demands of a Chat Completions request."""

import json
import re

FIELDS = {
    *("model", "messages", "tools", "tool_choice", "parallel_tool_calls", "response_format"),
    *("max_tokens", "max_completion_tokens", "temperature", "top_p", "reasoning_effort"),
    *("stream", "stream_options", "stop", "seed", "frequency_penalty", "presence_penalty"),
}
REASONING = {"reasoning", "reasoning_content", "reasoning_details"}
MESSAGE_FIELDS = {
    "system": set(),
    "user": set(),
    "assistant": {"tool_calls", "refusal", *REASONING},
    "tool": {"tool_call_id"},
}


class Broken(Exception):
    pass


def broken_rule(request):
    """The first rule that the request breaks, or None."""
    try:
        body = json.loads(request.raw.decode())
        _need("anthropic-version" not in request.headers, "a header of another dialect")
        _only(body, FIELDS)
        _need(body["model"] and body["messages"], "no model or no messages")
        _check_tools(body)
        for position, message in enumerate(body["messages"]):
            _check_message(position, message)
        _check_pairs(body["messages"])
    except Broken as rule:
        return str(rule)
    except (ValueError, LookupError, TypeError, AttributeError) as failure:
        return f"a malformed request: {failure!r}"
    return None


def _need(holds, otherwise):
    if not holds:
        raise Broken(otherwise)


def _only(value, fields):
    _need(set(value) <= fields, f"fields of another dialect: {sorted(set(value) - fields)}")


def _check_tools(body):
    if "tools" not in body:
        _need(not {"tool_choice", "parallel_tool_calls"} & set(body), "tool options without tools")
        return
    for tool in body["tools"]:
        _only(tool, {"type", "function"})
        _only(tool["function"], {"name", "description", "parameters", "strict"})
        _need(tool["type"] == "function", "a tool that is not a function")
        _need(re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"]), "a bad tool name")
    names = [tool["function"]["name"] for tool in body["tools"]]
    _need(names and len(set(names)) == len(names), "no tools, or a repeated tool name")
    _need(body.get("tool_choice", "auto") in ("auto", "none", "required"), "a bad tool_choice")


def _check_message(position, message):
    role, content = message["role"], message.get("content")
    _need(role in MESSAGE_FIELDS, f"the role {role}")
    _only(message, {"role", "content", *MESSAGE_FIELDS[role]})
    _need(role != "system" or position == 0, "a system message that is not the first")
    _need(content is not None or message.get("tool_calls"), "no content and no calls")
    _need(role != "tool" or isinstance(content, str), "a tool result that is not a string")
    for part in content if isinstance(content, list) else ():
        _need(part["type"] in ("text", "image_url"), f"a part of another dialect: {part['type']}")
    for call in message.get("tool_calls", ()):
        _only(call, {"id", "type", "function", "extra_content"})
        arguments = call["function"]["arguments"]
        _need(isinstance(arguments, str), "arguments echoed as an object")
        _need(isinstance(json.loads(arguments), dict), "arguments that are not a JSON object")


def _check_pairs(messages):
    seen, waiting = set(), set()
    for message in messages:
        if message["role"] == "tool":
            _need(message["tool_call_id"] in waiting, "a result that answers no open call")
            waiting.remove(message["tool_call_id"])
            continue
        _need(not waiting, "a call without a result")
        for call in message.get("tool_calls", ()):
            _need(call["id"] and call["id"] not in seen, "an empty or repeated call id")
            seen.add(call["id"])
            waiting.add(call["id"])
    _need(not waiting, "a call without a result")
