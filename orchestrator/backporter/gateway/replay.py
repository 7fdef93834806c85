"""What a model server wants back with its tool calls: its reasoning, and signatures.

It travels in a reasoning item's `encrypted_content`, the one field that every client returns
untouched. It is encoded, not encrypted.
"""

import base64
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from backporter.gateway.wire import ApiError, Json, decode, encode
from backporter.providers.history import REASONING_FIELDS

_PREFIX = "backporter.1."


def _reasoning(message: Json) -> Json:
    return {name: message[name] for name in REASONING_FIELDS if name in message}


class Replay(BaseModel):
    fields: Annotated[Json, AfterValidator(_reasoning)] = {}
    extra_content: Json = {}  # by call id


def seal(message: Json) -> str:
    """The state in an assistant's message. Empty if it has none, or makes no call."""
    calls = message.get("tool_calls") or []
    fields = _reasoning(message)
    extra = {call["id"]: call["extra_content"] for call in calls if "extra_content" in call}
    if not calls or not (fields or extra):
        return ""
    state = encode({"fields": fields, "extra_content": extra})
    return _PREFIX + base64.b64encode(state.encode()).decode()


def unseal(sealed: str) -> Replay:
    """Another provider's state, or a damaged one, counts as none."""
    if sealed.startswith(_PREFIX):
        with suppress(ValueError, ApiError):
            return Replay.model_validate(decode(base64.b64decode(sealed.removeprefix(_PREFIX))))
    return Replay()
