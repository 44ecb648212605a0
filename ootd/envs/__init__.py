"""Environments: the protocol, and playing many games at once. Nothing here imports Torch."""
