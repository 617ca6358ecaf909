"""A real MCP server. With a port it speaks streamable HTTP on loopback, and else stdio."""

import os
import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("archive")


@server.tool()
def look_up(name: str) -> str:
    """Finds a person."""
    return f"{name} was born in Lisbon."


@server.tool()
def limited(name: str) -> str:
    raise RuntimeError("429 Too Many Requests")


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
def key() -> str:
    return f"given {os.environ.get('GIVEN_KEY')}, other {os.environ.get('OTHER_KEY')}"


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[-1])) if sys.argv[1:] else server.run()
