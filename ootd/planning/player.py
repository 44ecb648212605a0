"""Playing many games at once, from their text and candidates alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from ootd.errors import OotdError
from ootd.models.world import Belief, WorldModel
from ootd.planning.habits import Habits
from ootd.planning.lookahead import Lookahead
from ootd.planning.search import SearchSettings
from ootd.planning.settings import Incentives, Planner
from ootd.text.commands import RESTART, CommandFilter
from ootd.text.lexicon import Lexicon
from ootd.text.schema import AT

Detour = Callable[[Belief], int | None]
"""May choose a command in place of the planner, to explore."""


@dataclass
class _Seat:
    lexicon: Lexicon
    habits: Habits
    belief: Belief | None = None
    action: str = RESTART


class Player:
    """The batched form of `ootd.Agent`. Each numbered seat plays a game of its own."""

    def __init__(
        self,
        model: WorldModel,
        planner: Planner,
        commands: CommandFilter,
        incentives: Incentives,
        search: SearchSettings,
        detour: Detour | None = None,
    ) -> None:
        if planner not in get_args(Planner):
            raise OotdError(f"There is no planner {planner!r}. Use one of {get_args(Planner)}.")
        self._model, self._filter, self._incentives = model, commands, incentives
        self._lookahead = None
        if planner != "dyna-q":
            self._lookahead = Lookahead(model, search, incentives, use_q=planner != "mcts")
        self._detour = detour
        self._seats: dict[int, _Seat] = {}

    def reset(self, seat: int, names: Iterable[str] = ()) -> None:
        language = self._model.language
        habits = Habits(language.schema.relations.index(AT))
        self._seats[seat] = _Seat(language.lexicon_with(names), habits)
        if self._lookahead:
            self._lookahead.forget(seat)

    def act(self, turns: Mapping[int, tuple[str, Sequence[str]]]) -> dict[int, str]:
        """For each seat's text and candidates, the command to play."""
        offered, before, percepts = [], [], []
        for number, (text, commands) in turns.items():
            seat = self._seats[number]
            offered.append(self._filter.apply(commands))
            before.append(seat.belief or self._model.start(text))
            read = self._model.language.read
            percepts.append(read(before[-1].names, seat.action, text, offered[-1], seat.lexicon))
        beliefs = dict(zip(turns, self._model.observe(before, percepts), strict=True))

        habits = {number: self._seats[number].habits for number in turns}
        for number, belief in beliefs.items():
            habits[number].arrive(belief)
        if self._lookahead:
            values = self._lookahead.values(beliefs, habits)
        else:
            values = [self._values(belief, habits[number]) for number, belief in beliefs.items()]

        for index, (number, belief) in enumerate(beliefs.items()):
            choice = self._detour(belief) if self._detour else None
            if choice is None:
                choice = int(np.argmax(values[index]))
            seat = self._seats[number]
            seat.belief, seat.action = belief, offered[index][percepts[index].sources[choice]]
            seat.habits.play(belief, choice)
            if self._lookahead:
                self._lookahead.move(number, choice)
        return {number: self._seats[number].action for number in turns}

    def _values(self, belief: Belief, habits: Habits) -> NDArray:
        penalties = self._incentives.repeat_penalty * habits.repeats(belief)
        return self._incentives.q(belief.values, belief.outcomes) - penalties
