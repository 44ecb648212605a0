"""Making and playing TextWorld games. Nothing outside this package imports TextWorld."""
