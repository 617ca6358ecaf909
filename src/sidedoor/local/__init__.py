"""Models that run on this machine: the engine, checkpoints and vLLM."""
