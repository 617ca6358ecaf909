"""The tables, figures and report section of the unlearning study."""
