"""The jobs of the unlearning study."""
