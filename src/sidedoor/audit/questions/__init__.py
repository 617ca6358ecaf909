"""What an audit asks."""
