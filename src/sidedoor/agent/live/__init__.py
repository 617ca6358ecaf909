"""Tools that reach outside: web search and MCP servers, recorded so that a run can be replayed."""
