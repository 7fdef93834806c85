"""The tools as a model sees them, derived from the RPCs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from backporter_api.errors import Code, ExecutorError
from backporter_api.limits import MAX_ARGUMENT_BYTES
from backporter_api.methods import METHODS, Method
from backporter_api.plain import Json, enum_name, parse_arguments, schema_of, snake_case
from backporter_api.text import one_line
from backporter_api.v1 import executor_pb2 as pb


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    kind: str  # read, edit, record, check or end
    method: Method

    @property
    def parameters(self) -> Json:
        """The JSON Schema of the arguments."""
        return schema_of(self.method.descriptor.input_type)

    @property
    def function(self) -> Json:
        """The tool as an entry of `tools` in a Chat Completions request."""
        details = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**details, "parameters": self.parameters}}

    def request(self, arguments: Mapping[str, object]) -> Any:
        request = self.method.request_type(
            **parse_arguments(self.method.descriptor.input_type, arguments)
        )
        if request.ByteSize() > MAX_ARGUMENT_BYTES:
            limit = MAX_ARGUMENT_BYTES >> 10
            raise ExecutorError(Code.TOO_LARGE, f"the arguments are over {limit} KiB")
        return request


TOOLS = {
    snake_case(name): Tool(
        snake_case(name), tool.description, enum_name(pb.ToolKind, tool.kind) or "", method
    )
    for name, method in METHODS.items()
    if (tool := method.tool)
}


def tool_named(name: str) -> Tool:
    if name not in TOOLS:
        problem = f"there is no tool {name[:80]!r}; the tools are: {', '.join(TOOLS)}"
        raise ExecutorError(Code.INVALID_ARGUMENT, one_line(problem))
    return TOOLS[name]
