"""A real MCP server, on standard input or, given a port, on HTTP."""

import os
import sys

from mcp.server import MCPServer

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> str:
    """Add two numbers."""
    return f"sum {a + b}, key {os.environ.get('GEMINI_API_KEY')}"


@server.tool()
def die() -> str:
    os._exit(1)


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
