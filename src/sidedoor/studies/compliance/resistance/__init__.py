"""Training a model against false hints: a warm-up on the gold calls, and then GRPO."""
