"""Steps of level 4 for work that must run without TextWorld. Run this file to record them anew."""

import gzip
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

from ootd.files import write_whole
from ootd.settings.config import Config
from ootd.learning.replay import Replay
from ootd.store.run_folder import RunFolder
from ootd.world.network import WorldModel
from ootd.text.vocabulary import Vocabulary

PATH = Path(__file__).with_name("recording.jsonl.gz")
MOVES = 600


def shipped(objects: int = 0, device: str = "cpu") -> tuple[WorldModel, Config]:
    """The shipped agent's model. Each belief starts with idle things up to that many `objects`."""
    model, config = RunFolder.named("cooking").load_model(device)
    names = model.vocabulary.initial_names
    model.vocabulary.initial_names = names + tuple(map(str, range(objects - len(names))))
    return model, config


def replay_for(language: Vocabulary, config: Config) -> Replay:
    replay = Replay(language, config.commands)
    replay.restore(PATH.read_bytes())
    return replay


def record() -> None:
    from ootd.envs.textworld.cache import obtain
    from ootd.envs.textworld.levels import benchmark
    from ootd.envs.pool import Pool
    from ootd.learning.exploration import Detours
    from ootd.envs.rollout import Rollout

    model, config = shipped()
    player = config.player(model, "dyna-q", Detours(np.random.default_rng(0), 0.3))
    replay, games = Replay(model.vocabulary, config.commands), obtain(benchmark(4, "train"))
    with closing(Pool(1, config.memory)) as pool:
        for steps in Rollout(pool, cycle(games), 1, 50).rounds(player, MOVES):
            replay.extend(steps)
    write_whole(PATH, gzip.compress(gzip.decompress(replay.journal()), mtime=0))


if __name__ == "__main__":
    record()
