"""A benchmark reads its data, puts its probes and scores them."""
