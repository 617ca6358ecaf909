"""Tables, figures and the report, made from tidy tables alone."""
