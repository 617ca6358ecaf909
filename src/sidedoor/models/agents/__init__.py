"""Agents that run their own tools: a Python function, or any service over HTTP."""
