"""From a game's strings to words, mentions of objects and command templates."""
