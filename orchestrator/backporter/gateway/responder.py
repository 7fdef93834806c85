"""One request, from its history to its stored response, whatever transport it came by."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from backporter.gateway.config import Config
from backporter.gateway.events import Writer
from backporter.gateway.generation import Generation
from backporter.gateway.hosted.declared import hosted_tools
from backporter.gateway.hosted.mcp import McpServer
from backporter.gateway.items import Item, ListedTools, parse_items
from backporter.gateway.messages import check_pairing, has_images, to_messages
from backporter.gateway.request import Request
from backporter.gateway.store import History, Store
from backporter.gateway.tools import Toolbox, client_tools
from backporter.gateway.upstream import Upstream
from backporter.gateway.wire import ApiError, Json

MAX_REMEMBERED = 16

_INHERITED = {"instructions", "tools", "tool_choice"}
_CLIENT_SECRETS = {"authorization", "headers"}

# A connection's responses with `store: false`, oldest first.
Memory = dict[str, History]


@dataclass(frozen=True)
class Responder:
    upstream: Upstream
    store: Store
    config: Config

    async def stream(self, request: Request, memory: Memory) -> AsyncGenerator[Json]:
        """Raises ApiError before the first event, or else ends with a terminal event."""
        queue: asyncio.Queue[Json | None] = asyncio.Queue()
        work = asyncio.create_task(self.respond(request, memory, queue.put_nowait))
        work.add_done_callback(lambda _: queue.put_nowait(None))
        started = False
        try:
            while event := await queue.get():
                started = True
                yield event
            if not started:
                work.result()
        finally:
            if not work.cancel() and not work.cancelled():
                work.exception()  # it has been reported as an event

    async def respond(self, request: Request, memory: Memory, emit: Callable[[Json], None]) -> Json:
        """The final response object. A failure after the first event is also sent as one."""
        past = await self._history(request, memory)
        request = _inherit(request, past.settings)
        history = past.items + parse_items(request.input)
        takes_images = has_images(history) and await self.upstream.takes_images(request.model)
        built_in, servers = hosted_tools(request.tools or [], self.config)
        toolbox = Toolbox([*client_tools(request.tools or []), *built_in])
        if not request.generate:
            check_pairing(history)
            if not servers:  # whose tools are not known until they are asked
                toolbox.choose(request.tool_choice or "auto")
            writer = Writer(_echo(request), emit)
            with writer.reporting():
                return await self._finish(request, writer, past, history, memory, None)
        # Refuse a history that no model could take while a refusal can still have its status.
        if not to_messages(request.instructions, history, takes_images=takes_images):
            raise ApiError("'input' is required.", code="missing_required_parameter", param="input")
        async with AsyncExitStack() as connections:
            for server in servers:
                toolbox.add(await connections.enter_async_context(server.connected()))
            tools, choice = toolbox.choose(request.tool_choice or "auto")
            writer = Writer(_echo(request), emit)
            with writer.reporting():
                _announce(servers, history, writer)
                cut_short = await Generation(
                    self.upstream, request, writer, history, tools, choice, takes_images
                ).run()
                return await self._finish(request, writer, past, history, memory, cut_short)

    async def _history(self, request: Request, memory: Memory) -> History:
        previous = request.previous_response_id
        if request.conversation is not None:
            if previous is not None or not request.store:
                message = "'conversation' needs 'store', and no 'previous_response_id'."
                raise ApiError(message, param="conversation")
            return await asyncio.to_thread(self.store.after_conversation, request.conversation)
        if previous is None:
            return History()
        if previous in memory:
            if request.store:
                message = "A response that was not stored can only continue with 'store': false."
                raise ApiError(message, param="store")
            return memory[previous]
        try:
            return await asyncio.to_thread(self.store.after_response, previous)
        except ApiError as error:
            error.code, error.param = "previous_response_not_found", "previous_response_id"
            raise

    async def _finish(
        self,
        request: Request,
        writer: Writer,
        past: History,
        history: list[Item],
        memory: Memory,
        cut_short: str | None,
    ) -> Json:
        """Keeps the response before it says so: a client may continue, or leave, at once."""
        response = writer.response("completed")
        if cut_short:
            response = writer.response("incomplete", incomplete_details={"reason": cut_short})
        settings = {name: getattr(request, name) for name in _INHERITED}
        if request.store:
            added = history[len(past.items) :]
            await asyncio.to_thread(self.store.save, response, past, added, settings)
        else:
            memory[response["id"]] = History(history, settings)
            if len(memory) > MAX_REMEMBERED:
                del memory[next(iter(memory))]
        writer.send(response["status"], response=response)
        return response


def _inherit(request: Request, previous: Json) -> Request:
    """Fills in what the request leaves out, and drops credentials meant for MCP servers."""
    inherited = _INHERITED - request.model_fields_set
    if request.tools is not None:
        inherited.discard("tool_choice")
    request = request.model_copy(update={name: previous.get(name) for name in inherited})
    tools = [
        {key: value for key, value in tool.items() if key not in _CLIENT_SECRETS}
        for tool in request.tools or []
    ]
    return request.model_copy(update={"tools": tools})


def _echo(request: Request) -> Json:
    repeated = _INHERITED | {
        *("model", "metadata", "store", "previous_response_id", "reasoning"),
        *("temperature", "top_p", "max_output_tokens", "max_tool_calls", "parallel_tool_calls"),
    }
    return request.model_dump(include=repeated) | {
        "tool_choice": request.tool_choice or "auto",
        "conversation": request.conversation and {"id": request.conversation},
    }


def _announce(servers: list[McpServer], history: list[Item], writer: Writer) -> None:
    """Shows each server's tools once in a history."""
    shown = {item.server_label for item in history if isinstance(item, ListedTools)}
    for server in servers:
        if server.label not in shown:
            server.announce(writer)
            history.append(ListedTools(server_label=server.label))
