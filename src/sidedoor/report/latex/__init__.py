"""Tables for a two-column paper. They need only booktabs, and are never scaled."""
