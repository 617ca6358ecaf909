"""Our engine and trainers against what a user would write without them."""
