"""A proxy in front of an MCP server. See docs/how-to/guard-mcp.md.

A front (`stdio_front`, `http_front`) talks to clients, and gives each a `Session`. That disguises what goes to its
upstream (`child`, `remote`), and screens what comes back. Messages stay plain JSON, so any protocol version passes.
"""
