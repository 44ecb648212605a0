"""Episodes with failed commands, each with its real game, in which advice can be tried."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol

import textworld

import ootd
from ootd.envs import log_files, transcripts
from ootd.envs.alfworld.games import read_game
from ootd.envs.episode import Episode, Step
from ootd.envs.protocol import Environment, Game
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import benchmark
from ootd.errors import OotdError
from ootd.settings.games import Split
from ootd.store.run_folder import RunFolder
from ootd.verdicts.wording import things_in
from scoring.household import engine
from scoring.options import NotRun, Options
from scoring.worlds import ExampleWorld

VALID_LOGS = 200
"""The first episodes of `--logs` are for tuning, and the others are reported."""
_GAMES, _MAX_MOVES = 100, 40
_SLIPPING = 0.4  # of the moves
_STRANGER = "golden spoon"


class Answer(NamedTuple):
    text: str
    is_taken: bool
    is_over: bool
    commands: Sequence[str]


Play = Callable[[str], Answer]
Start = Callable[[], tuple[Answer, Play]]
"""Begins a game. Only the latest beginning can be played."""


class Replay(NamedTuple):
    episode: Episode
    """A step is `foreign` if the game did not take its command."""
    start: Start

    def answer(self, moves: int, commands: Sequence[str]) -> Answer | None:
        """The last one, to `commands` played after that many moves. None if it ends sooner."""
        _, play = self.start()
        *earlier, last = *(step.action for step in self.episode.steps[1 : moves + 1]), *commands
        return None if any(play(command).is_over for command in earlier) else play(last)


class Replays(Protocol):
    def replays(self, agent: ootd.Agent, run: str, options: Options) -> Iterator[Replay]: ...


@dataclass(frozen=True)
class LoggedReplays:
    """Those of `--logs`, whose `name` is a trial of ALFWorld's `train`."""

    split: Split
    held_out: bool = False
    """Only those that the run held out of its training or, on `valid`, only the others."""

    def replays(self, agent: ootd.Agent, run: str, options: Options) -> Iterator[Replay]:
        if options.logs is None or options.alfworld is None:
            raise NotRun("it needs --logs and --alfworld")
        records: list[Any] = [record for _, record in log_files.records(options.logs)]
        unseen = transcripts.read([RunFolder.named(run).held_out]) if self.held_out else []
        keys = Counter(map(_key, unseen))  # the logs may have an episode twice
        for number, episode in enumerate(transcripts.read([options.logs])):
            is_reported = keys[_key(episode)] > 0 if self.held_out else number >= VALID_LOGS
            keys[_key(episode)] -= 1
            if is_reported if self.split == "test" else not is_reported and number < VALID_LOGS:
                game = options.alfworld / "train" / records[number]["name"] / "game.tw-pddl"
                yield _as_it_went(episode, partial(_start_household, game))


def _key(episode: Episode) -> tuple[str, ...]:
    return episode.steps[0].text, *(step.action for step in episode.steps[1:])


def _as_it_went(episode: Episode, start: Start) -> Replay:
    """With the log's texts. The real game must refuse just those commands that the log's did."""
    _, play = start()
    steps = episode.steps[:1]
    for step in episode.steps[1:]:
        failed = step.text.startswith("Nothing happens")
        if failed == play(step.action).is_taken:
            raise OotdError(f"{episode.game.name}: the game does not answer as the log says.")
        steps.append(replace(step, foreign=failed))
    return Replay(Episode(episode.game, steps), start)


@dataclass(frozen=True)
class SlipReplays:
    """The agent plays from text alone, and a slip takes the place of some of its commands."""

    split: Split
    env: str = ""
    """An example world. Unless given, the cooking games of the level `general`."""

    def replays(self, agent: ootd.Agent, run: str, options: Options) -> Iterator[Replay]:
        starts: list[Start]
        if self.env:
            world = ExampleWorld(self.split, self.env, candidates=False).make()
            starts = [partial(_start_world, world, seed) for seed in range(_GAMES)]
        else:
            games = obtain(benchmark("general", self.split)[:_GAMES])
            starts = [partial(_start_cooking, game) for game in games]
        for number, start in enumerate(starts):
            steps = _with_slips(agent, start, Random(number))
            yield Replay(Episode(Game(self.split, number, f"game {number}"), steps), start)


def _with_slips(agent: ootd.Agent, start: Start, random: Random) -> list[Step]:
    answer, play = start()
    steps = [Step("", answer.text, (), listed=False, opens=True)]
    offered: set[str] = set()
    agent.reset()
    while not answer.is_over and len(steps) <= _MAX_MOVES:
        command = agent.act(answer.text, played=steps[-1].action or None)
        offered.update(answer.commands)
        if random.random() < _SLIPPING:
            assert agent.belief
            names = things_in(agent.belief)
            command = _slip(command, sorted(offered.difference(answer.commands)), names, random)
        answer = play(command)
        steps.append(Step(command, answer.text, (), listed=False, foreign=not answer.is_taken))
    return steps


def _slip(command: str, stale: Sequence[str], names: Sequence[str], random: Random) -> str:
    """Half were possible earlier. The others have another name, a made-up one, or a wrong word."""
    kind, words = random.random(), command.split()
    named = [name for name in names if f" {name} " in f" {command} "]
    if stale and (kind < 0.5 or not named):
        return random.choice(stale)
    if named and kind < 0.85:
        return command.replace(max(named, key=len), random.choice([*names, _STRANGER]))
    return " ".join([words[0], "at", *words[1:]])


def _start_household(game: Path) -> tuple[Answer, Play]:
    def play(command: str) -> Answer:
        text, action = engine().step(command)
        return Answer(text, bool(action), engine().won, ())

    return Answer(engine().start(read_game(game)), True, False, ()), play


def _start_world(world: Environment, seed: int) -> tuple[Answer, Play]:
    text, info = world.reset(seed=seed)

    def play(command: str) -> Answer:
        nonlocal info
        is_taken = command in info["admissible_commands"]
        text, _, terminated, truncated, info = world.step(command)
        return Answer(text, is_taken, terminated or truncated, info["admissible_commands"])

    return Answer(text, True, False, info["admissible_commands"]), play


def _start_cooking(game: Path) -> tuple[Answer, Play]:
    """On stock TextWorld, whose parser takes some commands that it does not list."""
    env = textworld.start(str(game), textworld.EnvInfos(admissible_commands=True, facts=True))
    state = env.reset()

    def play(command: str) -> Answer:
        nonlocal state
        is_listed, facts = command in map(str.lower, state.admissible_commands), {*state.facts}
        state, _, done = env.step(command)
        is_taken = is_listed or done or facts != {*state.facts}
        return Answer(state.feedback, is_taken, done, [*map(str.lower, state.admissible_commands)])

    return Answer(state.feedback, True, False, [*map(str.lower, state.admissible_commands)]), play
