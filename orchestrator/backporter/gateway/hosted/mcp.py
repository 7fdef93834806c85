"""`mcp` tools, on the servers that the operator lists and on no others."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from pydantic import field_validator

from backporter.gateway.access import is_local
from backporter.gateway.config import McpServerConfig
from backporter.gateway.environment import secret
from backporter.gateway.events import Writer
from backporter.gateway.hosted.result import ToolFailure, bounded
from backporter.gateway.request import Shape
from backporter.gateway.tools import Tool, fit_name
from backporter.gateway.wire import ApiError, Json, encode
from backporter_api.text import one_line

if TYPE_CHECKING:
    from mcp import Client, types

_DISCOVERY_SECONDS = 60


class _Filter(Shape):
    tool_names: list[str] | None = None
    read_only: bool = False

    def admits(self, tool: "types.Tool") -> bool:
        if self.read_only and not (tool.annotations and tool.annotations.read_only_hint):
            return False
        return self.tool_names is None or tool.name in self.tool_names


class _Declaration(Shape):
    server_label: str
    server_url: str | None = None
    allowed_tools: _Filter = _Filter()
    # The gateway cannot ask, and must not run unasked what a client wants to approve.
    require_approval: Literal["never"] = "never"

    @field_validator("allowed_tools", mode="before")
    @classmethod
    def _names_are_a_filter(cls, value: object) -> object:
        return {"tool_names": value} if isinstance(value, list) else value


class McpServer:
    """One declared server, for the length of one response."""

    def __init__(self, listed: dict[str, McpServerConfig], declaration: Json, param: str) -> None:
        declared = _Declaration.parse(declaration, param)
        self.label = declared.server_label
        self._filter = declared.allowed_tools
        self._config = _find(listed, declared, param)
        self._found: list[types.Tool] = []
        self._client: asyncio.Future[Client] = asyncio.Future()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[list[Tool]]:
        """The server's tools. The session has a task of its own, because the SDK cancels the
        task that opened a connection when that connection breaks."""
        session = asyncio.create_task(self._hold_session())
        try:
            yield [self._as_tool(found) for found in await self._discover(session)]
        finally:
            session.cancel()
            # A client that leaves now must not interrupt the ending of a server's process.
            await asyncio.shield(asyncio.gather(session, return_exceptions=True))

    def announce(self, writer: Writer) -> None:
        item = writer.add("mcpl", type="mcp_list_tools", server_label=self.label, tools=[])
        item.send("mcp_list_tools.in_progress")
        item.send("mcp_list_tools.completed")
        fields = {"name", "description", "input_schema", "annotations"}
        item.finish(tools=[tool.model_dump(mode="json", include=fields) for tool in self._found])

    async def _hold_session(self) -> None:
        async with _connect(self._config) as client:
            page = await client.list_tools()
            self._found += filter(self._filter.admits, page.tools)
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
                self._found += filter(self._filter.admits, page.tools)
            self._client.set_result(client)
            await asyncio.Event().wait()

    async def _discover(self, session: asyncio.Task[None]) -> "list[types.Tool]":
        either: list[asyncio.Future[Any]] = [session, self._client]
        await asyncio.wait(either, timeout=_DISCOVERY_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if self._client.done():
            return self._found
        cause = _cause(session.exception()) if session.done() else "it did not answer in time"
        raise ApiError(
            f"Cannot list the tools of the MCP server '{self.label}': {cause}",
            status=424,
            code="mcp_server_unavailable",
            param="tools",
        )

    def _as_tool(self, found: "types.Tool") -> Tool:
        return Tool(
            function=fit_name(re.sub(r"[^\w-]", "_", f"mcp__{self.label}__{found.name}")),
            kind="mcp",
            name=found.name,
            namespace=self.label,
            description=found.description or "",
            parameters=found.input_schema,
            run=partial(self._run, found.name),
        )

    async def _run(self, name: str, arguments: Json, writer: Writer) -> str:
        item = writer.add(
            "mcp",
            type="mcp_call",
            status="in_progress",
            server_label=self.label,
            name=name,
            arguments="",
        )
        item.send("mcp_call.in_progress")
        item.send_whole("mcp_call_arguments", "arguments", encode(arguments))
        try:
            output = await self._call(name, arguments)
        except ToolFailure as failure:
            content = [{"type": "text", "text": str(failure)}]
            item.send("mcp_call.failed")
            item.finish(
                status="failed", error={"type": "mcp_tool_execution_error", "content": content}
            )
            return failure.report()
        item.send("mcp_call.completed")
        item.finish(status="completed", output=output)
        return output

    async def _call(self, name: str, arguments: Json) -> str:
        try:
            async with asyncio.timeout(self._config.timeout):
                result = await self._client.result().call_tool(name, arguments)
        except Exception as error:  # The SDK passes on whatever its transport raises.
            raise ToolFailure(_cause(error)) from None
        parts = [p.text if p.type == "text" else f"[{p.type} left out]" for p in result.content]
        if not parts and result.structured_content is not None:
            parts = [encode(result.structured_content)]
        output = bounded("\n".join(parts))
        if result.is_error:
            raise ToolFailure(output)
        return output


@asynccontextmanager
async def _connect(config: McpServerConfig) -> "AsyncIterator[Client]":
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

    if config.command:
        program = StdioServerParameters(command=config.command, args=config.args, env=config.env)
        async with Client(program) as client:
            yield client
        return
    url, variable = str(config.url), config.bearer_token_env
    headers = (
        {"Authorization": f"Bearer {secret(variable, 'bearer_token_env')}"} if variable else {}
    )
    http = httpx2.AsyncClient(headers=headers, timeout=config.timeout, trust_env=not is_local(url))
    async with http, Client(streamable_http_client(url, http_client=http)) as client:
        yield client


def _find(
    listed: dict[str, McpServerConfig], declared: _Declaration, param: str
) -> McpServerConfig:
    """By address if the client gives one, else by label."""
    for label, server in listed.items():
        if declared.server_url is None:
            if label == declared.server_label:
                return server
        elif server.url and str(server.url).rstrip("/") == declared.server_url.rstrip("/"):
            return server
    raise ApiError(
        f"The gateway's operator has not listed the MCP server '{declared.server_label}'"
        + (" at that address." if declared.server_url else "."),
        code="mcp_server_not_allowed",
        param=param,
    )


def _cause(error: BaseException | None) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(str(error)) or type(error).__name__
