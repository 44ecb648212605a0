"""Finding a world's names, facts, rules and goals in episodes that have no labels."""
