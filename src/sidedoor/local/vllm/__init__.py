"""A vLLM server that a job starts for itself."""
