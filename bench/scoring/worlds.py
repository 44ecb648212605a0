"""The quests, the example worlds and TextWorldExpress."""

import functools
import runpy
from dataclasses import dataclass
from pathlib import Path

import own_games

import ootd
from ootd.envs.protocol import Environment
from ootd.envs.textworld.environment import TextWorldEnv
from ootd.settings.games import Split
from scoring.episodes import MAX_MOVES, Outcome, TimedAgent
from scoring.forward import ForwardWatch, WatchedOutcome
from scoring.options import ROOT, Options
from scoring.training import games_folder

_SEEDS = range(100)  # of a split, as a run is scored on


@dataclass(frozen=True)
class Quests:
    """From text alone."""

    split: Split
    kind: str

    def find(self, options: Options, limit: int | None) -> list[Path]:
        folder = games_folder(self.kind, options) / self.split
        seeds = own_games.QUEST_SEEDS[self.split][:limit]
        return [own_games.make_quest(self.kind, seed, folder) for seed in seeds]

    def play(self, agent: ootd.Agent, game: Path) -> Outcome:
        return _play(agent, TextWorldEnv([game]), 0, game.stem, candidates=False)


@dataclass(frozen=True)
class ExampleWorld:
    split: Split
    env: str
    """As `--env` names it, from the repository's top folder."""
    candidates: bool

    def find(self, options: Options, limit: int | None) -> range:
        return _SEEDS[:limit]

    def play(self, agent: ootd.Agent, game: int) -> Outcome:
        return _play(agent, self.make(), game, f"seed {game}", self.candidates)

    def make(self) -> Environment:
        module, factory = self.env.split(":")
        source = ROOT.joinpath(*module.split(".")).with_suffix(".py")
        return runpy.run_path(str(source))[factory](self.split)


@dataclass(frozen=True)
class BabyAIWorld(ExampleWorld):
    """Its outcomes also say which steps forward were imagined rightly."""

    def play(self, agent: ootd.Agent, game: int) -> WatchedOutcome:
        watch = ForwardWatch(self.make(), agent)
        outcome = _play(agent, watch, game, f"seed {game}", self.candidates)
        return WatchedOutcome(**vars(outcome), forward=watch.checks)


@dataclass(frozen=True)
class ExpressGames:
    """With candidates."""

    split: Split
    env: str
    parameters: str

    def find(self, options: Options, limit: int | None) -> range:
        return _SEEDS[:limit]

    def play(self, agent: ootd.Agent, game: int) -> Outcome:
        return _play(agent, _express(self), game, f"seed {game}", candidates=True)


@functools.cache
def _express(games: ExpressGames) -> Environment:
    from ootd.envs.express.environment import ExpressEnv  # TextWorldExpress is optional

    return ExpressEnv(games.env, games.parameters, games.split)


def _play(agent: ootd.Agent, env: Environment, seed: int, name: str, candidates: bool) -> Outcome:
    text, info = env.reset(seed=seed)
    max_score = info.get("max_score", 1)
    player = TimedAgent(agent)
    points, ended = 0.0, False
    while not ended and len(player.moves) < MAX_MOVES:
        commands = info["admissible_commands"] if candidates else None
        text, reward, terminated, truncated, info = env.step(player.act(text, commands))
        points += reward
        ended = terminated or truncated
    won = bool(info.get("won", points >= max_score))
    return Outcome(name, 100 * points / max_score, won, player.moves)
