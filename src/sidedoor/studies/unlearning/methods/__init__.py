"""Stage 1, which unlearns in the weights, and the fine-tuning that may come before it."""
