"""The judge in a form for every call: it has no question to go by, and keeps fingerprints in place of texts."""
