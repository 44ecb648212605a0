"""TextWorld's games as an environment. Nothing outside this package imports TextWorld."""
