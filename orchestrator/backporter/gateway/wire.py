"""What every part of the gateway puts on the wire: JSON, ids and the error envelope."""

import json
import logging
import math
import re
import secrets
from typing import Any

from backporter_api.text import valid_unicode

Json = dict[str, Any]

MAX_REQUEST_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 100

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class ApiError(Exception):
    """A failure as OpenAI's clients expect it: an HTTP status and an envelope."""

    def __init__(
        self, message: str, *, status: int = 400, code: str | None = None, param: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param

    def envelope(self) -> Json:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }


def as_api_error(error: Exception) -> ApiError:
    """Anything unforeseen goes to the operator's log, and not to the client."""
    if isinstance(error, ApiError):
        return error
    logging.getLogger(__name__).error("A request failed", exc_info=error)
    return ApiError("The gateway failed. Its log says why.", status=500, code="internal_error")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(16)}"


def encode(value: object) -> str:
    """Compact JSON in ASCII, so that no reader finds a line break in it."""
    return json.dumps(value, separators=(",", ":"))


def decode(data: str | bytes | bytearray) -> Json:
    try:
        text = data if isinstance(data, str) else data.decode("utf-8-sig")
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise ApiError(f"The request is not JSON: {error}", code="invalid_json") from None
    if not isinstance(value, dict):
        raise ApiError("The request must be a JSON object.", code="invalid_json")
    if _too_deep(value):
        raise ApiError(f"The request is nested over {MAX_DEPTH} deep.", code="invalid_json")
    if _SURROGATE.search(text):  # a cut JavaScript string may end in half a pair
        return dict(json.loads(valid_unicode(json.dumps(value, ensure_ascii=False))))
    return value


def _too_deep(value: Json) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        members = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [inner for group in members for inner in group if type(inner) in (dict, list)]
        if not level:
            return False
    return True


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number
