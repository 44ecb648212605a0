"""Where rules know better than the heads. `csrc/model/scores.cpp` applies them to the scores.

- **Gambles.** A command may turn on what no text has told yet. A player that has learned to look
  first seldom gambles, so the heads see few such steps and call them safe. `Rules.blind_risks` then
  gives the odds. Once the goal is told, a form's risk counts only for the unforeseen.
- **Undescribed things.** A command on one is a gamble whatever the goal, unless it should win.
- **Commands that the goal vouches for**, which `asked.py` finds. The scores have them wherever they
  are allowed, unless a game has listed others.
"""

import functools
from typing import Any

from ootd.native import _C
from ootd.text.commands import arguments_of
from ootd.text.vocabulary import Vocabulary
from ootd.world.belief import Asked, Contents
from ootd.world.network import Network
from ootd.world.scores import UNKNOWABLE, Scores


def has_corrections(network: Network) -> bool:
    """Training must be free to gamble."""
    return network.vocabulary.loose and not network.training


def undescribed(before: Contents, after: Contents) -> frozenset[int]:
    """After a real step. "You drop the onion" does not tell whether that is raw."""
    step, vocabulary = after.observation, after.reader.vocabulary
    if not (step and vocabulary.rules.blind_risks):
        return frozenset()
    if not before.undescribed and step.known == len(step.names):
        return frozenset()
    old, new = (vocabulary.schema.in_goal[held.memory.edges[:, 1]] for held in (before, after))
    told = {*step.mentions.tolist()} - {*arguments_of(step.action).tolist()}
    unknown = before.undescribed.union(range(step.known, len(step.names)))
    return unknown if new.sum() > old.sum() else unknown - told


def corrected(
    network: Network,
    held: Contents,
    asked: tuple[Asked, ...] = (),
    undescribed: frozenset[int] = frozenset(),
) -> Contents:
    """`held` has the heads' own scores."""
    if not (asked or (has_corrections(network) and network.vocabulary.rules.blind_risks)):
        return held
    forecasts = _Corrected(held, native_corrections(network, asked, undescribed))
    return held._replace(forecasts=forecasts, place=0, asked=asked, undescribed=undescribed)


def native_corrections(
    network: Network, asked: tuple[Asked, ...], undescribed: frozenset[int]
) -> Any:
    return _native(network.vocabulary, has_corrections(network), asked, undescribed)


@functools.lru_cache(64)
def _native(
    vocabulary: Vocabulary, has_risks: bool, asked: tuple[Asked, ...], undescribed: frozenset[int]
) -> Any:
    by_form = dict(vocabulary.rules.blind_risks if has_risks else ())
    risks = [by_form.get(form, 0.0) for form in vocabulary.templates]
    return _C.beliefs.Corrections(
        risks, vocabulary.schema.in_goal, UNKNOWABLE, asked, [*undescribed]
    )


class _Corrected:
    """`Forecasts` of one belief."""

    __slots__ = ("_corrections", "_held", "_scores")

    def __init__(self, held: Contents, corrections: Any) -> None:
        self._held, self._corrections = held, corrections
        self._scores: list[Scores] = []

    def __call__(self) -> list[Scores]:
        if not self._scores:
            scores, edges = self._held.scores, self._held.memory.edges
            columns = self._corrections.applied(scores, edges, self._held.candidates is not None)
            self._scores = [type(scores)(*columns)]
        return self._scores
