"""How a request must be worded for one server, and how that is learned from its refusals."""

from dataclasses import dataclass, replace

from backporter.providers.errors import Fault
from backporter.providers.settings import Capabilities


@dataclass(frozen=True)
class Dialect:
    tools: bool
    content_arrays: bool
    token_field: str
    replay_reasoning: bool
    short_ids: bool = False
    strict_turns: bool = False

    @classmethod
    def declared(cls, capabilities: Capabilities) -> "Dialect":
        return cls(
            tools=capabilities.supports_tools is not False,
            content_arrays=capabilities.supports_content_array is not False,
            token_field=capabilities.output_token_field or "max_tokens",
            replay_reasoning=capabilities.requires_reasoning_replay is not False
            and capabilities.reasoning_response_field != "none",
        )

    def adapted(self, fault: Fault | None, declared: Capabilities) -> tuple["Dialect", str] | None:
        """A dialect that avoids `fault`, and what changed. Each change is made at most once."""
        match fault:
            case Fault.NO_TOOLS if declared.supports_tools is None:
                new, change = replace(self, tools=False), "without native tools"
            case Fault.CONTENT_ARRAY if declared.supports_content_array is None:
                new, change = replace(self, content_arrays=False), "with content as plain text"
            case Fault.TOKEN_FIELD if declared.output_token_field is None:
                field = "max_completion_tokens"
                new, change = replace(self, token_field=field), f"with {field}"
            case Fault.REASONING_REPLAY if declared.requires_reasoning_replay is None:
                new, change = replace(self, replay_reasoning=False), "without earlier reasoning"
            case Fault.CALL_ID:
                new, change = replace(self, short_ids=True), "with nine-character call ids"
            case Fault.TURN_ORDER:
                new, change = replace(self, strict_turns=True), "with alternating turns"
            case _:
                return None
        return None if new == self else (new, f"asking again {change}")
