"""What the studies' reports share: intervals, table formats, figures and page templates."""
