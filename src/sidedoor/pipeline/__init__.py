"""Configuration, the job graph, its steps, tracking and the command line."""
