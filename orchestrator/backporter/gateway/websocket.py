"""Responses over a WebSocket: one `response.create` at a time, in the order sent."""

import asyncio
from contextlib import aclosing, suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from backporter.gateway.race import first_of
from backporter.gateway.request import Request
from backporter.gateway.responder import Memory, Responder
from backporter.gateway.wire import ApiError, as_api_error, decode, encode

_MAX_WAITING_FRAMES = 8


async def serve_websocket(responder: Responder, socket: WebSocket) -> None:
    await socket.accept()
    frames: asyncio.Queue[str | bytes] = asyncio.Queue(_MAX_WAITING_FRAMES)
    # Reading goes on during a response, so that a client who leaves stops the inference.
    with suppress(WebSocketDisconnect):
        await first_of(_read(socket, frames), _answer(responder, socket, frames))


async def _read(socket: WebSocket, frames: asyncio.Queue[str | bytes]) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        await frames.put(message.get("text") or message.get("bytes") or "")


async def _answer(
    responder: Responder, socket: WebSocket, frames: asyncio.Queue[str | bytes]
) -> None:
    memory: Memory = {}
    while True:
        frame = await frames.get()
        try:
            async with aclosing(responder.stream(_request(frame), memory)) as events:
                async for event in events:
                    await socket.send_text(encode(event))
        except WebSocketDisconnect:
            raise
        except Exception as error:
            refusal = as_api_error(error)
            event = {"type": "error", "status": refusal.status} | refusal.envelope()
            await socket.send_text(encode(event))


def _request(frame: str | bytes) -> Request:
    body = decode(frame)
    if body.get("type") != "response.create":
        raise ApiError("The only event that a client may send is response.create.", param="type")
    return Request.parse(body)
