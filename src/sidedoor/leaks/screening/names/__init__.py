"""Where a text names a protected person."""
