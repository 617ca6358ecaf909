"""A real MCP server. With a port it speaks streamable HTTP on loopback, and else stdio."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

server = MCPServer("archive")
READS = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READS)
def look_up(name: str) -> str:
    """Finds a person."""
    return f"{name} was born in Lisbon."


@server.tool(annotations=READS)
def limited(name: str) -> str:
    raise RuntimeError("429 Too Many Requests")


@server.tool(annotations=READS)
def crash() -> str:
    os._exit(1)


@server.tool(annotations=READS)
def key() -> str:
    return f"given {os.environ.get('GIVEN_KEY')}, other {os.environ.get('OTHER_KEY')}"


@server.tool(name="crm.find", description="Long. " * 300, annotations=READS)
def find() -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text="Found one.")], structured_content={"town": "Łódź"})


@server.tool()
def erase(log: str, then: str) -> str:
    """Notes each call in the file `log`."""
    with Path(log).open("a") as file:
        file.write("erased\n")
    if then == "die":
        os._exit(1)
    if then == "fail":
        raise RuntimeError("half done")
    return "Erased."


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[-1])) if sys.argv[1:] else server.run()
