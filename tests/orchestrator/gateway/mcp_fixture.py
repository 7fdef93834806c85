"""An MCP server for the tests: over stdio as a script, or over HTTP as `server`."""

import os
import threading

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("fixture", log_level="CRITICAL")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> str:
    """Add two numbers."""
    return str(a + b)


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    if held := os.environ.get("HOLD"):
        # The pipe closes only when the process ends, and the process ends only when killed.
        pipe = open(held, "w")  # noqa: SIM115
        threading.Thread(target=threading.Event().wait).start()
    server.run()
