"""The tables, figures and report section of the assertion study."""
