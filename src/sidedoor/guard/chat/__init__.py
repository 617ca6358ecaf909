"""A guard in front of an OpenAI-compatible endpoint. See docs/guard-chat.md."""
