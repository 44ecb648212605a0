"""How right a world model is, on episodes that carry their labels."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.experiments.learners import transitions_for
from ootd.text.commands import CommandFilter
from ootd.text.reader import Reader
from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.simulator import settings_of

HORIZONS = (1, 3, 5)
_HEADS = "reward_f1", "ending_f1", "commands_f1"
_AT_RANDOM = "reward_f1", "reward_f1_once_told", "lost_f1", "lost_f1_once_told"
_AT_ONCE = 20  # episodes
_BINS = 10
_AT_STAKE = 0.02  # "at stake" counts the steps with a larger chance, and those where it happened
Figures = dict[str, float | None]
"""Shares from 0 to 1, or None where nothing could be counted. docs/results.md defines them."""


@dataclass
class Tally:
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def check(self, name: str, holds: bool) -> None:
        self.counts.update({(name, "hits"): holds, (name, "all"): 1})

    def match(self, name: str, predicted: set, true: set) -> None:
        """Count so that the share of hits is F1."""
        both = 2 * len(predicted & true)
        self.counts.update({(name, "hits"): both, (name, "all"): len(predicted) + len(true)})

    def detect(self, name: str, predicted: bool, true: bool) -> None:
        """As `match`, for one event."""
        self.match(name, {predicted} - {False}, {true} - {False})

    def share(self, name: str) -> float | None:
        total = self.counts[name, "all"]
        return self.counts[name, "hits"] / total if total else None


def follow(
    world: WorldModel,
    episodes: Sequence[Episode],
    is_told: bool = False,
    amend: Callable[[Belief, Step, Belief], Belief] = lambda before, step, after: after,
) -> list[list[Belief]]:
    """The belief after each step of each episode, as `amend` leaves it.

    If it `is_told`, the model hears that the `foreign` commands were rejected, and no others.
    """
    openings = [episode.steps[0] for episode in episodes]
    first = world.begin([step.text for step in openings], [step.shown for step in openings])
    beliefs = [[belief] for belief in first]
    for time in range(1, max(len(episode.steps) for episode in episodes)):
        going = [n for n, episode in enumerate(episodes) if time < len(episode.steps)]
        steps = [episodes[n].steps[time] for n in going]
        after = world.observe(
            [beliefs[n][-1] for n in going],
            [step.action for step in steps],
            [step.text for step in steps],
            [step.shown for step in steps],
            rejected=[step.foreign for step in steps] if is_told else None,
        )
        for n, step, belief in zip(going, steps, after, strict=True):
            beliefs[n].append(amend(beliefs[n][-1], step, belief))
    return beliefs


def follow_text(
    world: WorldModel, episodes: Sequence[Episode]
) -> Iterator[tuple[Episode, list[Belief]]]:
    """Each episode with its beliefs from text alone, of which only a few are held at a time."""
    for start in range(0, len(episodes), _AT_ONCE):
        batch = episodes[start : start + _AT_ONCE]
        bare = [Episode(e.game, [replace(step, listed=False) for step in e.steps]) for e in batch]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of the logged agent's odd commands
            followed = follow(world, bare)
        yield from zip(batch, followed, strict=True)


class _Followed(NamedTuple):
    """An episode, with an entry for each step in each list."""

    steps: list[Step]
    beliefs: list[Belief]
    reveals: list[bool]
    """Whether the step told what could not be known, as the model's replay judges that."""


def _followed(
    world: WorldModel, commands: CommandFilter, episodes: Sequence[Episode]
) -> Iterator[_Followed]:
    judged = transitions_for(settings_of(world))
    for first in range(0, len(episodes), _AT_ONCE):
        some = episodes[first : first + _AT_ONCE]
        for episode, beliefs in zip(some, follow(world, some), strict=True):
            vocabulary, last, reveals = contents(beliefs[0]).reader.vocabulary, None, []
            for step in episode.steps:
                last = judged.of(step.filtered(commands), last, vocabulary)
                reveals.append(last.reveals)
            yield _Followed(episode.steps, beliefs, reveals)


def measure(world: WorldModel, commands: CommandFilter, episodes: Sequence[Episode]) -> Figures:
    """Of its beliefs, and of what it imagines of the steps that reveal nothing."""
    tally = Tally()
    for episode in _followed(world, commands, episodes):
        first = contents(episode.beliefs[0])
        has_facts, has_goals = first.memory.has_facts, first.reader.vocabulary.schema.has_goals
        for belief, step in zip(episode.beliefs, episode.steps, strict=True):
            tally.check("exact_goals", has_goals and belief.goal == step.goal)
            tally.check("exact_graphs", has_facts and _is_exact(belief, step))
        _imagine_ahead(world, episode, HORIZONS if has_facts else (), tally)
    names = ["exact_goals"] if has_goals else []
    if has_facts:
        ahead = (f"{kind}_after_{steps}" for steps in HORIZONS for kind in ("exact", "left_out"))
        names = ["exact_graphs", *ahead]
    return {name: tally.share(name) for name in [*names, *_HEADS]}


def true_graph(step: Step, reader: Reader) -> Graph:
    """What a perfect belief would hold. A goal that is guessed thing by thing is not in it."""
    schema, graph = reader.vocabulary.schema, step.graph or frozenset()
    return schema.capped(schema.of_the_world(graph) if reader.readings.by_thing else graph)


def _is_exact(belief: Belief, step: Step) -> bool:
    return graph_of(belief) == true_graph(step, contents(belief).reader)


def _imagine_ahead(
    world: WorldModel, episode: _Followed, horizons: Sequence[int], tally: Tally
) -> None:
    """From the belief at each step, imagine the moves that really followed."""
    (steps, beliefs, reveals), unit = episode, settings_of(world).reward_unit
    reached = dict(enumerate(beliefs))  # by the step that each belief now stands for
    for depth in range(1, max(horizons, default=1) + 1):
        ahead = [at + 1 for at in reached if at + 1 < len(steps) and not reveals[at + 1]]
        for at in range(depth, len(steps)):
            tally.check(f"left_out_after_{depth}", at not in ahead)
        actions = [steps[at].action for at in ahead]
        guesses = world.imagine([reached[at - 1] for at in ahead], actions)
        reached = {}
        for at, guess in zip(ahead, guesses, strict=True):
            step, reached[at] = steps[at], guess.belief
            if depth in horizons:
                tally.check(f"exact_after_{depth}", _is_exact(guess.belief, step))
            if depth > 1:
                continue
            tally.match("reward_f1", _gain(guess.reward, unit), _gain(step.reward, unit))
            tally.match("ending_f1", _endings(guess.won, guess.lost), _endings(step.won, step.lost))
            if not step.ended:
                tally.match("commands_f1", _spelt(guess.belief), _spelt(beliefs[at]))


def measure_at_random(
    world: WorldModel, commands: CommandFilter, episodes: Sequence[Episode]
) -> Figures:
    """For episodes of random commands. Each step counts, even one whose outcome is a gamble."""
    tally, unit = Tally(), settings_of(world).reward_unit
    is_main = settings_of(world).network == "main"
    odds: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for steps, beliefs, reveals in _followed(world, commands, episodes):
        first = contents(beliefs[0])
        guesses = world.imagine(beliefs[:-1], [step.action for step in steps[1:]])
        for at, guess in enumerate(guesses, 1):
            step = steps[at]
            if first.memory.has_facts:
                tally.check("exact_graphs", _is_exact(beliefs[at], step))
                if not reveals[at]:
                    tally.check("exact_after_1", _is_exact(guess.belief, step))
            is_told = first.reader.vocabulary.schema.goal_in(steps[at - 1].graph or frozenset())
            for suffix in ("", "_once_told") if is_told else ("",):
                pays = bool(_gain(guess.reward, unit)), bool(_gain(step.reward, unit))
                tally.detect(f"reward_f1{suffix}", *pays)
                tally.detect(f"lost_f1{suffix}", guess.lost > 0.5, step.lost)
            odds["won"].append((guess.won, step.won))
            odds["lost"].append((guess.lost, step.lost))
            # The main network learns that a step reveals something from its own errors too.
            errs = is_main and graph_of(guess.belief) != step.graph
            odds["reveals"].append((guess.reveals, reveals[at] or errs))
    figures = {name: tally.share(name) for name in ("exact_graphs", "exact_after_1", *_AT_RANDOM)}
    for name, pairs in odds.items():
        chances, happened = np.array(pairs).T
        stake = (chances > _AT_STAKE) | (happened > 0)
        key = f"{name}_calibration_error"
        figures[key] = calibration_error(chances, happened)
        figures[f"{key}_at_stake"] = calibration_error(chances[stake], happened[stake])
    return figures


def calibration_error(chances: NDArray, happened: NDArray) -> float | None:
    """The gap between chance and frequency, as a mean over steps sorted into ten bins by chance."""
    if not len(chances):
        return None
    bins = np.minimum(chances * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chances - happened)).sum() / len(chances))


def _gain(reward: float, unit: float) -> set[int]:
    """The reward in whole units, as a set that is empty for no reward."""
    return {round(reward / unit)} - {0}


def _endings(won: float, lost: float) -> set[str]:
    return {name for name, chance in [("won", won), ("lost", lost)] if chance > 0.5}


def _spelt(belief: Belief) -> set[str]:
    """Its commands, without the case and the spaces in which a game's spelling may differ."""
    return {"".join(command.lower().split()) for command in belief.commands}
