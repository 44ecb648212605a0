"""Replay, objectives, Dyna-Q, the training loop and its files."""
