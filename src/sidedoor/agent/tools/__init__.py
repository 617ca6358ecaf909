"""The simulated tools: search, a database and hashing."""
