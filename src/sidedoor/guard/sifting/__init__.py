"""Taking the records and sections that are about a protected person out of a value."""
