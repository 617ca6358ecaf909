"""Agentic tool unlearning: both training stages, the judges and the metrics."""
