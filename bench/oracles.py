"""The tests' plain Torch twins of the internal kernels, which are also baselines here."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "python_tests"))

from layer_twins import attention, graph_layer, padded_attention

__all__ = ["attention", "graph_layer", "padded_attention"]
