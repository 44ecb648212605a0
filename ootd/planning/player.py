"""Playing many games at once, from their text and candidates alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, cast, get_args

import numpy as np
from numpy.typing import NDArray

from ootd.errors import OotdError
from ootd.models.belief import Belief
from ootd.models.world import WorldModel
from ootd.planning.habits import Habits
from ootd.planning.lookahead import Branch, Lookahead
from ootd.planning.search import SearchSettings
from ootd.planning.settings import Incentives, Planner
from ootd.text import limits
from ootd.text.commands import RESTART, CommandFilter
from ootd.text.language import Language, Percept
from ootd.text.lexicon import Lexicon
from ootd.text.schema import AT

Detour = Callable[[Belief], int | None]
"""May choose a command in place of the planner, to explore."""
Turns = Mapping[int, tuple[str, Sequence[str]]]
"""Each seat's text and candidates."""


class Observer(Protocol):
    """All that the planner `dyna-q` needs of a model. The others need a `WorldModel`."""

    language: Language

    def start(self, opening: str) -> Belief: ...

    def observe(self, beliefs: Sequence[Belief], percepts: Sequence[Percept]) -> list[Belief]: ...

    def forget_templates(self) -> None: ...


class Thought(NamedTuple):
    belief: Belief
    commands: list[str]
    """The candidates that it considers, in the order of the belief's."""
    values: NDArray  # [commands]

    @property
    def best(self) -> str:
        return self.commands[int(np.argmax(self.values))]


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
        model: Observer,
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
            world = cast(WorldModel, model)
            self._lookahead = Lookahead(world, search, incentives, use_q=planner != "mcts")
        self._detour = detour
        self._seats: dict[int, _Seat] = {}

    def reset(self, seat: int) -> None:
        language = self._model.language
        self._seats[seat] = _Seat(language.lexicon, Habits(language.schema.relations.index(AT)))
        if self._lookahead:
            self._lookahead.forget(seat)

    def clear(self) -> None:
        """Forget every game. The model must serve no other player."""
        for seat in self._seats:
            self.reset(seat)
        self._model.forget_templates()

    def meet(self, seat: int, names: Iterable[str]) -> None:
        """Add names to the lexicon, for the rest of this seat's game."""
        own = self._seats[seat]
        own.lexicon = self._model.language.lexicon_with(names, own.lexicon)

    def act(self, turns: Turns) -> dict[int, str]:
        """For each seat's text and candidates, the command to play."""
        played = {}
        for seat, thought in self.think(turns).items():
            choice = self._detour(thought.belief) if self._detour else None
            played[seat] = thought.best if choice is None else thought.commands[choice]
            self.commit(seat, thought, played[seat])
        return played

    def think(self, turns: Turns) -> dict[int, Thought]:
        """The first half of `act`. Each seat then needs a `commit`."""
        offered, before, percepts = [], [], []
        for number, (text, commands) in turns.items():
            limits.check(len(text), limits.TEXT, "characters of text", "Pass one step's output")
            limits.check(len(commands), limits.CANDIDATES, "candidate commands", "Offer fewer")
            longest = max(map(len, commands), default=0)
            limits.check(longest, limits.COMMAND, "characters in a command", "Shorten it")
            seat, kept = self._seats[number], self._filter.apply(commands)
            before.append(seat.belief or self._model.start(text))
            read = self._model.language.read
            percepts.append(read(before[-1].names, seat.action, text, kept, seat.lexicon))
            offered.append([kept[source] for source in percepts[-1].sources.tolist()])
        beliefs = dict(zip(turns, self._model.observe(before, percepts), strict=True))

        habits = {number: self._seats[number].habits for number in turns}
        for number, belief in beliefs.items():
            habits[number].arrive(belief)
        if self._lookahead:
            values = self._lookahead.values(beliefs, habits)
        else:
            values = [self._values(belief, habits[number]) for number, belief in beliefs.items()]
        return dict(zip(turns, map(Thought, beliefs.values(), offered, values), strict=True))

    def commit(self, seat: int, thought: Thought, command: str) -> None:
        """Take it that `command` is played, even one that was not considered."""
        own = self._seats[seat]
        own.belief, own.action = thought.belief, command
        choice = thought.commands.index(command) if command in thought.commands else None
        if choice is not None:
            own.habits.play(thought.belief, choice)
        if self._lookahead:
            self._lookahead.move(seat, choice)

    def outline(self, seat: int) -> Branch | None:
        """The search behind the seat's last thought, if there was one."""
        return self._lookahead.outline(seat) if self._lookahead else None

    def _values(self, belief: Belief, habits: Habits) -> NDArray:
        penalties = self._incentives.repeat_penalty * habits.repeats(belief)
        return self._incentives.q(belief.values, belief.outcomes) - penalties
