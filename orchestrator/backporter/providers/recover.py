"""Reading the calls out of leaked text, for profiles that choose to run them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from backporter.providers.chat import Json, Tool
from backporter.providers.leaks import as_call

_WRAPPING = re.compile(
    r"(?:[\s,;]|```(?:json|xml)?|</?tool_call>|<\|\w+\|>|\[TOOL_CALLS\]|[\[\]])*"
)
_NAMED = re.compile(r"([\w-]+)\s*(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?=\{)")
_FUNCTION = re.compile(r"<function=([\w-]+)>\s*")
_PARAMETER = re.compile(r"<parameter=([\w-]+)>\n?(.*?)\n?</parameter>\s*", re.DOTALL)
_FUNCTION_END = re.compile(r"\s*</function>")
_DECODER = json.JSONDecoder(strict=False)


def recover_calls(text: str, tools: Sequence[Tool]) -> list[tuple[str, str]]:
    """Names and JSON arguments, or nothing if any call is cut off or names an unknown tool."""
    schemas = {tool["function"]["name"]: tool["function"].get("parameters", {}) for tool in tools}
    calls, position = [], 0
    try:
        while found := _next_call(text, position, schemas):
            name, arguments, position = found
            calls.append((name, arguments if isinstance(arguments, str) else json.dumps(arguments)))
    except (ValueError, RecursionError):
        return []
    return calls if all(name in schemas for name, _ in calls) else []


def _next_call(text: str, position: int, schemas: Json) -> tuple[str, Any, int] | None:
    wrapping = _WRAPPING.match(text, position)
    position = wrapping.end() if wrapping else position
    if function := _FUNCTION.match(text, position):
        return function[1], *_function_body(text, function.end(), schemas.get(function[1], {}))
    if named := _NAMED.match(text, position):
        return named[1], *_DECODER.raw_decode(text, named.end())
    if text.startswith("{", position):
        value, end = _DECODER.raw_decode(text, position)
        if call := as_call(value, schemas):
            return *call, end
        raise ValueError("not a call to a declared tool")
    return None  # prose, or the end


def _function_body(text: str, position: int, schema: Json) -> tuple[Any, int]:
    arguments: Any = {}
    if text.startswith("{", position):
        arguments, position = _DECODER.raw_decode(text, position)
    while parameter := _PARAMETER.match(text, position):
        # This form has no quotes, so only the schema tells "12" from 12.
        kind = schema.get("properties", {}).get(parameter[1])
        is_text = not isinstance(kind, dict) or "string" in kind.get("type", "string")
        arguments[parameter[1]] = parameter[2] if is_text else json.loads(parameter[2])
        position = parameter.end()
    if not (end := _FUNCTION_END.match(text, position)):
        raise ValueError("cut off")
    return arguments, end.end()
