"""How a model writes its tool calls. docs/how-to/extend.md shows how to add a format."""
