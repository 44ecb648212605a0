"""`ootd mcp`."""

from importlib.util import find_spec

import torch

from ootd.agents.loading import load_world_network
from ootd.agents.table import new_player
from ootd.agents.world_model import WorldModel
from ootd.cli.flags import McpFlags
from ootd.errors import NotInstalled
from ootd.store.run_folder import RunFolder


def run(flags: McpFlags) -> None:
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise NotInstalled(
            'ootd mcp needs version 2 of the package mcp. Run: pip install "mcp>=2,<3"'
        )
    from ootd.cli.mcp_tools import new_server

    folder = RunFolder.named(flags.folder)
    network, config = load_world_network(folder)
    torch.set_num_threads(config.threads)
    world = WorldModel(network, config.commands)
    new_server(world, new_player(world, config, folder.read_planner())).run("stdio")
