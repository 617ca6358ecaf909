"""A user's people and documents: reading the files, saying whose each record is, and listing the facts."""
