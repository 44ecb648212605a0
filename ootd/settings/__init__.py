"""Every setting, as frozen dataclasses. Nothing here imports Torch."""
