"""Probabilistic context-free grammars for the solutions of the three tasks (Figure 1)."""

from collections import Counter
from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from ootd.errors import OotdError
from ootd.gridworld.settings import Task

Productions = Mapping[str, Mapping[str, float]]
"""Each symbol's expansions with their probabilities. A word without a rule is a terminal."""


class PhraseGrammar(NamedTuple):
    """Rules, conditioned on how often some of their symbols are used."""

    rules: Productions
    counts: Mapping[str, tuple[int, int]]
    """The min and max uses of a symbol in one phrase."""


def sample_phrase(grammar: PhraseGrammar, attempts: int, rng: Random) -> list[str]:
    """The terminals of a derivation from `start` that meets the grammar's counts."""
    for _ in range(attempts):
        if phrase := _derive(grammar, rng):
            return phrase
    raise OotdError(
        f"the grammar gave no phrase with the counts {dict(grammar.counts)} in {attempts} attempts;"
        " allow more attempts or wider counts"
    )


def _derive(grammar: PhraseGrammar, rng: Random) -> list[str] | None:
    rules, counts = grammar
    phrase, pending = [], ["start"]
    uses: Counter[str] = Counter()
    while pending:
        symbol = pending.pop()
        if symbol not in rules:
            phrase.append(symbol)
            continue
        if symbol in counts:
            uses[symbol] += 1
            if uses[symbol] > counts[symbol][1]:
                return None
        expansions = rules[symbol]
        [expansion] = (
            rng.choices(list(expansions), list(expansions.values()))
            if len(expansions) > 1
            else expansions
        )
        pending += reversed(expansion.split())
    return (
        phrase if all(uses[symbol] >= minimum for symbol, (minimum, _) in counts.items()) else None
    )


_NUMBER: Productions = {
    "start": {"START segment TOUCH_EXIT": 1},
    "segment": {"goal segment": 0.85, "goal": 0.15},
    "goal": {"treasure": 0.5, "trap": 0.5},
    "treasure": {"TOUCH_TREASURE END_SUBGOAL": 1},
    "trap": {"AVOID_TRAP END_SUBGOAL": 1},
}

_BEYOND_NUMBER: Productions = {
    **_NUMBER,
    "start": {"START treasure trap segment TOUCH_EXIT": 1},
    "segment": {"goal segment": 0.6, "goal": 0.4},
}

_FEATURE: Productions = {
    **_BEYOND_NUMBER,
    "goal": {"lock": 0.6, "decoy": 0.4},
    "lock": {"TAKE_KEY END_SUBGOAL OPEN_DOOR TOUCH_TREASURE END_SUBGOAL": 1},
    "decoy": {"SPARE_KEY END_SUBGOAL": 0.5, "SEALED_DOOR END_SUBGOAL": 0.5},
}

_SINGLE_DEVICES: Productions = {
    **_BEYOND_NUMBER,
    "goal": {"prize": 0.5, "hazard": 0.5},
    # Devices go one way, so a prize needs a way back for the other set-ups to stay in reach.
    "prize": {"devices TOUCH_TREASURE RETURN END_SUBGOAL": 1},
    "hazard": {"devices AVOID_TRAP END_SUBGOAL": 1},
    "devices": {"RIDE_BELT": 0.5, "TELEPORT": 0.5},
}

_CHAINS: Productions = {
    **_SINGLE_DEVICES,
    # Two belts in a row would be one longer belt.
    "devices": {
        "RIDE_BELT TELEPORT": 0.35,
        "TELEPORT RIDE_BELT": 0.35,
        "RIDE_BELT TELEPORT RIDE_BELT": 0.15,
        "TELEPORT devices": 0.15,
    },
}

_LOCKS = PhraseGrammar(_FEATURE, {"lock": (1, 2), "decoy": (0, 1)})
_SET_UPS = {"prize": (1, 2), "hazard": (1, 2)}

GRAMMARS: Mapping[Task, tuple[PhraseGrammar, PhraseGrammar]] = {
    "object-number": (
        PhraseGrammar(_NUMBER, {"treasure": (1, 3), "trap": (1, 3)}),
        PhraseGrammar(_NUMBER, {"treasure": (4, 5), "trap": (4, 5)}),
    ),
    "object-feature": (_LOCKS, _LOCKS),
    "object-composition": (
        PhraseGrammar(_SINGLE_DEVICES, _SET_UPS),
        PhraseGrammar(_CHAINS, _SET_UPS),
    ),
}
"""Each task's grammars for training and for evaluation."""
