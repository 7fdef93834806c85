"""The gateway's routes."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute

from backporter.gateway.access import Access
from backporter.gateway.items import parse_items
from backporter.gateway.messages import check_pairing
from backporter.gateway.race import first_of
from backporter.gateway.request import NewConversation, Request
from backporter.gateway.responder import Responder
from backporter.gateway.websocket import serve_websocket
from backporter.gateway.wire import MAX_REQUEST_BYTES, ApiError, Json, as_api_error, decode, encode


def create_app(responder: Responder, token: str | None) -> Starlette:
    api = _Api(responder)
    routes = [
        Route("/v1/models", api.list_models),
        Route("/v1/models/{id:path}", api.get_model),
        Route("/v1/responses", api.create_response, methods=["POST"]),
        WebSocketRoute("/v1/responses", partial(serve_websocket, responder)),
        Route("/v1/responses/{id}", api.get_response),
        Route("/v1/responses/{id}", api.delete_response, methods=["DELETE"]),
        Route("/v1/conversations", api.create_conversation, methods=["POST"]),
        Route("/v1/conversations/{id}", api.get_conversation),
        Route("/v1/conversations/{id}", api.delete_conversation, methods=["DELETE"]),
    ]
    failures = (ApiError, HTTPException, ClientDisconnect, Exception)
    return Starlette(
        routes=routes,
        middleware=[Middleware(Access, token)],
        exception_handlers=dict.fromkeys(failures, _refuse),
    )


class _Api:
    def __init__(self, responder: Responder) -> None:
        self._responder = responder
        self._store = responder.store

    async def list_models(self, http: HttpRequest) -> Response:
        models = await self._responder.upstream.models()
        if "client_version" in http.query_params:
            return _json({"models": [model.for_codex() for model in models]})
        return _json({"object": "list", "data": [model.for_openai() for model in models]})

    async def get_model(self, http: HttpRequest) -> Response:
        for model in await self._responder.upstream.models():
            if model.id == _id(http):
                return _json(model.for_openai())
        raise ApiError(f"No model has the id '{_id(http)}'.", status=404, code="model_not_found")

    async def create_response(self, http: HttpRequest) -> Response:
        request = Request.parse(await _body(http))
        if not request.stream:
            work = self._responder.respond(request, {}, lambda event: None)
            return _json(await first_of(work, _client_leaves(http)))
        events = self._responder.stream(request, {})
        return StreamingResponse(
            _server_sent(await anext(events), events),
            media_type="text/event-stream",
            headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"},
        )

    async def get_response(self, http: HttpRequest) -> Response:
        return _json(await asyncio.to_thread(self._store.response, _id(http)))

    async def delete_response(self, http: HttpRequest) -> Response:
        await asyncio.to_thread(self._store.delete_response, _id(http))
        return _json({"id": _id(http), "object": "response.deleted", "deleted": True})

    async def create_conversation(self, http: HttpRequest) -> Response:
        new = NewConversation.parse(await _body(http))
        items = parse_items(new.items, "items")
        check_pairing(items)
        return _json(await asyncio.to_thread(self._store.create_conversation, items, new.metadata))

    async def get_conversation(self, http: HttpRequest) -> Response:
        return _json(await asyncio.to_thread(self._store.conversation, _id(http)))

    async def delete_conversation(self, http: HttpRequest) -> Response:
        await asyncio.to_thread(self._store.delete_conversation, _id(http))
        return _json({"id": _id(http), "object": "conversation.deleted", "deleted": True})


def _id(http: HttpRequest) -> str:
    return str(http.path_params["id"])


async def _body(http: HttpRequest) -> Json:
    too_large = ApiError(
        f"The request is larger than {MAX_REQUEST_BYTES >> 20} MiB.",
        status=413,
        code="request_too_large",
    )
    if int(http.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        raise too_large
    if http.headers.get("content-encoding", "identity") != "identity":
        raise ApiError("The request must not be compressed.", status=415)
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise too_large
    return decode(body or b"{}")


async def _client_leaves(http: HttpRequest) -> Json:
    await http.receive()  # after the body, the only message left
    raise ClientDisconnect


async def _server_sent(first: Json, rest: AsyncGenerator[Json]) -> AsyncGenerator[str]:
    async with aclosing(rest):
        event: Json | None = first
        while event:
            yield f"event: {event['type']}\ndata: {encode(event)}\n\n"
            event = await anext(rest, None)


def _json(value: Json, status: int = 200) -> Response:
    return Response(encode(value), status, media_type="application/json")


async def _refuse(http: HttpRequest, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        error = ApiError("The client left.")
    elif isinstance(error, HTTPException):
        message = f"{error.detail}: {http.method} {http.url.path}"
        error = ApiError(message, status=error.status_code)
    refusal = as_api_error(error)
    return _json(refusal.envelope(), refusal.status)
