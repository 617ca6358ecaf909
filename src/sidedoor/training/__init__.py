"""The trainer of loss terms, and GRPO over any environment and reward."""
