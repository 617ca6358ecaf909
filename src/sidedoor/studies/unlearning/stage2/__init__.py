"""Stage 2, which trains the agent not to look a target up: a supervised warm-up, and then GRPO."""
