"""Reads a request's `tools` for those that the gateway runs."""

from backporter.gateway.config import Config
from backporter.gateway.hosted.interpreter import interpreter_tool
from backporter.gateway.hosted.mcp import McpServer
from backporter.gateway.hosted.web_search import web_search_tool
from backporter.gateway.tools import Tool
from backporter.gateway.wire import Json


def hosted_tools(declarations: list[Json], config: Config) -> tuple[list[Tool], list[McpServer]]:
    """The built-in tools, and the MCP servers, which are not yet connected."""
    tools, servers = [], []
    for index, declaration in enumerate(declarations):
        param, kind = f"tools[{index}]", str(declaration.get("type"))
        if kind == "mcp":
            servers.append(McpServer(config.mcp_servers, declaration, param))
        elif kind == "code_interpreter":
            tools.append(interpreter_tool(config.code_interpreter, param))
        elif kind.startswith("web_search"):  # also _preview, and either with a date
            tools.append(web_search_tool(config.web_search, declaration, param))
    return tools, servers
