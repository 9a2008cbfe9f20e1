"""Terminal text, pictures and the report."""
