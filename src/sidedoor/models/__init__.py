"""Language models behind one protocol: a local engine and an HTTP client."""
