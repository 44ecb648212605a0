"""Agents: the player, the table that builds one from its settings, and the baselines' networks."""
