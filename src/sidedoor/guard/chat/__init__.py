"""A guard in front of an OpenAI-compatible endpoint. See docs/how-to/guard-chat.md."""
