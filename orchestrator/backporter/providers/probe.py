"""Four fixed requests that show whether a server and its model can do the work."""

from backporter.providers.chat import Message, OnEvent, Reply, Tool, ignore_event
from backporter.providers.errors import Code, ProviderError
from backporter.providers.history import REASONING_FIELDS
from backporter.providers.model import Model
from backporter.providers.settings import ModelSettings

MARKER = "backporter-probe"

_ECHO: Tool = {
    "type": "function",
    "function": {
        "name": "probe_echo",
        "description": "Returns the value that it is given.",
        "parameters": {
            "type": "object",
            "properties": {"value": {"type": "string"}},
            "required": ["value"],
        },
    },
}


def probe(settings: ModelSettings, deadline: float, on_event: OnEvent = ignore_event) -> None:
    """Raises `ProviderError` at the first step that fails. Nothing of the job is sent."""
    model = Model(settings, on_event)
    history: list[Message] = []

    def ask(message: Message, *tools: Tool) -> Reply:
        history.append(message)
        reply = model.ask(history, tools, deadline, turns_left=1)
        history.extend(reply.messages)
        return reply

    ask({"role": "user", "content": "Answer with the one word: ready"})
    request = f'Call probe_echo once, with the value "{MARKER}". Then tell me what it returned.'
    called = ask({"role": "user", "content": request}, _ECHO)
    if [(one.name, one.arguments) for one in called.calls] != [("probe_echo", {"value": MARKER})]:
        problem = "In the probe, the model did not make the one tool call that it was asked for"
        raise ProviderError(Code.TOOL_PROTOCOL_UNSUPPORTED, problem)
    has_reasoning = any(field in called.messages[-1] for field in REASONING_FIELDS)
    if settings.capabilities.requires_reasoning_replay and not has_reasoning:
        problem = "In the probe, the call came without the reasoning that the profile requires"
        raise ProviderError(Code.REASONING_PROTOCOL_UNSUPPORTED, problem)
    result = {"role": "tool", "tool_call_id": called.calls[0].id, "content": MARKER}
    if ask(result, _ECHO).calls:
        problem = "In the probe, the model called again instead of reading the tool's result"
        raise ProviderError(Code.TOOL_PROTOCOL_UNSUPPORTED, problem)
    ask({"role": "user", "content": "Answer with the one word: done"})
    on_event("provider_notice", {"message": f"{settings.model} passed the probe"})
