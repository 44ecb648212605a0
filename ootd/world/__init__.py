"""The world model: beliefs, and the main network that updates them.

`world_network.py` puts the network together from its `reader`, `dynamics`, `heads` and `tagger`.
"""

# First of all, so that it sees the network's code before anyone can replace a part of it.
import ootd.world.native_switch  # noqa: F401
