"""Agents: the player, and the table that builds one from its settings."""
