"""Who may talk to the gateway."""

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from backporter.gateway.wire import ApiError
from backporter.providers.endpoint import is_loopback


class Access:
    """Middleware. With a token, every request must bear it. With none the gateway is on loopback,
    where the one stranger is a web page: it sends an Origin, or a Host of its own domain."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope))
        app = JSONResponse(refusal.envelope(), refusal.status) if refusal else self._app
        await app(scope, receive, send)

    def _refusal(self, headers: Headers) -> ApiError | None:
        if self._token:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(token.strip().encode(), self._token.encode())
            if scheme.lower() == "bearer" and matches:
                return None
            message = "The gateway's token is missing or wrong."
            return ApiError(message, status=401, code="invalid_api_key")
        host = f"//{headers.get('host', '')}"
        if is_local(host) and is_local(headers.get("origin", host)):
            return None
        message = "Without a token, the gateway answers only requests from and for localhost."
        return ApiError(message, status=403, code="not_local")


def is_local(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False
