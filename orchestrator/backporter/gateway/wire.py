"""What every part of the gateway puts on the wire: JSON, ids and the error envelope."""

import json
import logging
import math
import secrets
from typing import Any, cast

from backporter_api.text import valid_unicode

Json = dict[str, Any]

MAX_REQUEST_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 100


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
        value = json.loads(data, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise ApiError(f"The request is not JSON: {error}", code="invalid_json") from None
    if not isinstance(value, dict):
        raise ApiError("The request must be a JSON object.", code="invalid_json")
    return cast(Json, _cleaned(value, 0))


def _cleaned(value: object, depth: int) -> object:
    """Bounds the nesting, and replaces the half surrogates that a cut JavaScript string leaves."""
    if isinstance(value, str):
        return value if value.isascii() else valid_unicode(value)
    if depth > MAX_DEPTH:
        raise ApiError(f"The request is nested over {MAX_DEPTH} deep.", code="invalid_json")
    if isinstance(value, list):
        return [_cleaned(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {valid_unicode(key): _cleaned(item, depth + 1) for key, item in value.items()}
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number
