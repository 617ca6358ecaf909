"""How messages reach the proxy and the server behind it: stdio and Streamable HTTP."""
