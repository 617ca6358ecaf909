"""Language models behind one protocol, the clients of remote ones, and call formats."""
