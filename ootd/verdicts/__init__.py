"""Whether a command will work, why not, and what would help."""
