"""The false hints: where they go, and who writes them."""
