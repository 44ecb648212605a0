"""The tables of the docs. Each module's `TABLES` has those of one subject, by name."""
