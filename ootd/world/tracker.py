"""Following a game from its text, with any network."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, overload

from ootd.errors import OotdError
from ootd.text.commands import RESTART, CommandFilter, Template
from ootd.text.reader import Reader
from ootd.world import arguments
from ootd.world.belief import Belief, Contents, contents
from ootd.world.network import Network, running
from ootd.world.scores import ReadyForecasts

Strings = Iterable[str]


class Tracker:
    """Turns what a game says into beliefs. Use never changes it, so threads may share one.

    Each method has a batched form: give a list for every argument, and get a list.
    """

    def __init__(self, network: Network, commands: CommandFilter) -> None:
        self._network, self._filter = network, commands

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @overload
    def begin(self, opening: str, commands: Strings, names: Strings = ()) -> Belief: ...
    @overload
    def begin(
        self, opening: list[str], commands: Sequence[Strings], names: Sequence[Strings] = ()
    ) -> list[Belief]: ...
    def begin(self, opening: Any, commands: Any, names: Any = ()) -> Belief | list[Belief]:
        """The belief after a game's opening text, with the candidate `commands` that it offers.

        `names` are objects and rooms of this game that the model may not know.
        """
        if not arguments.is_list(opening):
            return self.begin([opening], [commands], [names])[0]
        openings = list(opening)
        size = len(openings)
        return self.observe(
            [before_opening(self)] * size, [RESTART] * size, openings, commands, names
        )

    @overload
    def observe(
        self, belief: Belief, command: str, text: str, commands: Strings, names: Strings = ()
    ) -> Belief: ...
    @overload
    def observe(
        self,
        belief: Sequence[Belief],
        command: Sequence[str],
        text: Sequence[str],
        commands: Sequence[Strings],
        names: Sequence[Strings] = (),
    ) -> list[Belief]: ...
    def observe(
        self, belief: Any, command: Any, text: Any, commands: Any, names: Any = ()
    ) -> Belief | list[Belief]:
        """The belief after `command` was played, and the game answered `text` and `commands`."""
        if not arguments.is_list(belief):
            return self.observe([belief], [command], [text], [commands], [names])[0]
        before = list(map(self._contents, belief))
        size, network = len(before), self._network
        if names is None or (isinstance(names, tuple | list) and not names):
            names = [()] * size
        given = zip(
            before,
            map(arguments.command, arguments.batch(command, "command", size)),
            map(arguments.text, arguments.batch(text, "text", size)),
            map(arguments.candidates, arguments.batch(commands, "commands", size)),
            map(arguments.names, arguments.batch(names, "names", size)),
            strict=True,
        )
        readers, observations, offered = [], [], []
        for own, action, answer, candidates, new_names in given:
            reader, kept = own.reader.naming(new_names), self._filter.apply(candidates)
            observation = reader.read(action, answer, kept)
            readers.append(reader.after(observation))
            observations.append(observation)
            offered.append(tuple(kept[source] for source in observation.sources.tolist()))
        beliefs = {}
        for group in alike(enumerate(readers)):
            with running(network):
                memories, forecasts = network.observe(
                    [before[n].memory for n in group], [observations[n] for n in group]
                )
            for place, (n, memory) in enumerate(zip(group, memories, strict=True)):
                told = readers[n], memory, observations[n], offered[n]
                beliefs[n] = Belief(Contents(network.fingerprint, *told, forecasts, place))
        return [beliefs[n] for n in range(size)]

    def _contents(self, belief: object) -> Contents:
        if not isinstance(belief, Belief):
            raise OotdError(
                f"belief must be a Belief, not {arguments.kind(belief)}. Get one from begin or "
                "observe, or take the .belief of an imagined step."
            )
        own, network = contents(belief), self._network
        if own.model != network.fingerprint:
            raise OotdError(
                "This belief comes from another model, and its states mean nothing to this one. "
                "Load the run that made it, or follow the game again from begin."
            )
        if own.reader.vocabulary is network.vocabulary:
            return own
        # It was unpickled, or training has since made the vocabulary longer.
        return own._replace(reader=own.reader._replace(vocabulary=network.vocabulary))


def before_opening(model: Tracker) -> Belief:
    """The empty belief, from which `RESTART` leads to a game's opening. This is not public.

    With it, one batch of `observe` can hold games that begin and games that go on.
    """
    network = model._network
    reader, memory = Reader.of(network.vocabulary), network.start()
    return Belief(Contents(network.fingerprint, reader, memory, None, (), ReadyForecasts([]), 0))


def alike(readers: Iterable[tuple[int, Reader]]) -> Iterator[list[int]]:
    """The places of games that number their templates alike, and so can share a batch."""
    groups: dict[tuple[Template, ...], list[int]] = defaultdict(list)
    for place, reader in readers:
        groups[reader.extra_templates].append(place)
    return iter(groups.values())
