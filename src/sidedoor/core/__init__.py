"""What every layer shares: records, text, versioned storage, settings and errors."""
