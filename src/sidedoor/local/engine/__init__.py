"""Our own forward pass and generation loop, which compute no token twice."""
