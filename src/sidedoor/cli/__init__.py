"""The `sidedoor` command: one file for each of its commands, which imports only what that needs."""
