"""Reading a TextWorld game's description."""

from ootd.envs.protocol import Game
from ootd.envs.textworld.game_set import TextWorldGames


def walkthrough(path):
    return TextWorldGames({"train": [path]}).walkthrough(Game("train", 0, str(path)))
