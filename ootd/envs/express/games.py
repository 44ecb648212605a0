"""The splits of each game."""

import functools
import re
import shutil

from ootd.envs.protocol import Environment, GameSet
from ootd.envs.worlds import of_seeds
from ootd.errors import NotInstalled, OotdError, require
from ootd.progress import Reporter
from ootd.settings.games import GameSettings, Split

_GAMES = 1000  # of each split
_SPLITS: tuple[Split, ...] = "train", "valid", "test"


def games(settings: GameSettings, reporter: Reporter) -> GameSet:
    require("textworld_express", "TextWorldExpress")
    if not shutil.which("java"):
        raise NotInstalled("TextWorldExpress needs Java. Install it, as the package default-jre.")
    for parameter in filter(str.strip, settings.parameters.split(",")):
        if not re.fullmatch(r"\s*\w+\s*=\s*-?\d{1,9}\s*", parameter):
            raise OotdError(
                f"games.parameters has {parameter.strip()!r}. Give each as a name and a whole "
                'number, with commas between them, as in "numLocations=5,includeDoors=0".'
            )
    make = functools.partial(_environment, settings.env, settings.parameters)
    return of_seeds(make, dict.fromkeys(_SPLITS, _GAMES), settings)


def _environment(name: str, parameters: str, split: Split) -> Environment:
    from ootd.envs.express.environment import ExpressEnv  # only workers start Java

    return ExpressEnv(name, parameters, split)
