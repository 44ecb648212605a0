"""Following a game from its text, with any network."""

import sys
import traceback
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any, Self, overload

from ootd.errors import OotdError
from ootd.text.commands import RESTART, CommandFilter
from ootd.text.reader import Observation, Reader
from ootd.text.strangeness import strangeness
from ootd.world import arguments
from ootd.world.belief import Belief, Contents, contents
from ootd.world.network import IN_TRAINING, Network, running

Strings = Iterable[str]
Listed = Strings | None
"""A step's candidates. With None, the model's own commands stand in."""


class Tracker:
    """Turns what a game says into beliefs. Use never changes it, so threads may share one.

    Each method has a batched form: give a list for every argument, and get a list.
    """

    def __init__(self, network: Network, commands: CommandFilter) -> None:
        self._network, self._filter = network, commands

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @overload
    def begin(self, opening: str, commands: Listed = None, names: Strings = ()) -> Belief: ...
    @overload
    def begin(
        self,
        opening: list[str],
        commands: Sequence[Listed] | None = None,
        names: Sequence[Strings] = (),
    ) -> list[Belief]: ...
    def begin(self, opening: Any, commands: Any = None, names: Any = ()) -> Belief | list[Belief]:
        """The belief after a game's opening text, with any candidate `commands`.

        `names` are a hint: objects and rooms of this game that the model may not know.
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
        self, belief: Belief, command: str, text: str, commands: Listed = None, names: Strings = ()
    ) -> Belief: ...
    @overload
    def observe(
        self,
        belief: Sequence[Belief],
        command: Sequence[str],
        text: Sequence[str],
        commands: Sequence[Listed] | None = None,
        names: Sequence[Strings] = (),
    ) -> list[Belief]: ...
    def observe(
        self, belief: Any, command: Any, text: Any, commands: Any = None, names: Any = ()
    ) -> Belief | list[Belief]:
        """The belief after `command` was played, and the game gave `text` and any `commands`."""
        if not arguments.is_list(belief):
            return self.observe([belief], [command], [text], [commands], [names])[0]
        before = list(map(self._contents, belief))
        size, network = len(before), self._network
        if names is None or (isinstance(names, tuple | list) and not names):
            names = [()] * size
        commands = [None] * size if commands is None else commands
        actions = list(map(arguments.command, arguments.batch(command, "command", size)))
        texts = list(map(arguments.text, arguments.batch(text, "text", size)))
        lists = list(map(arguments.candidates, arguments.batch(commands, "commands", size)))
        hints = map(arguments.names, arguments.batch(names, "names", size))
        if None in lists and not network.knows_commands:
            raise OotdError(
                "A model-free agent needs candidate commands. With TextWorld, start the game with "
                "EnvInfos(admissible_commands=True)."
            )
        hinted = [held.reader.naming(hint) for held, hint in zip(before, hints, strict=True)]
        if network.takes_listed_names:
            hinted = [r.listing(t, c or ()) for r, t, c in zip(hinted, texts, lists, strict=True)]
        with running(network):
            told = network.find_names(hinted, texts) if size else []
        steps = list(map(self._read, told, actions, texts, lists))
        beliefs = {}
        kinds = ((step.extra_templates, step.listed) for _, step, _ in steps)
        for group in alike(enumerate(kinds)):
            with running(network):
                memories, forecasts = network.observe(
                    [before[n].memory for n in group], [steps[n][1] for n in group]
                )
            for place, (n, memory) in enumerate(zip(group, memories, strict=True)):
                reader, observation, spelt = steps[n]
                parts = reader, memory, observation, spelt
                beliefs[n] = Belief(Contents(network.fingerprint, *parts, forecasts, place))
        return [beliefs[n] for n in range(size)]

    def _read(
        self, reader: Reader, action: str, text: str, candidates: list[str] | None
    ) -> tuple[Reader, Observation, tuple[str, ...] | None]:
        """The reader after a step, the step, and the game's spelling of its candidates."""
        kept = None if candidates is None else self._filter.apply(candidates, reader.plain)
        observation = reader.read(action, text, kept)
        reader, network = reader.after(observation), self._network
        if network.knows_commands and network.fingerprint != IN_TRAINING and not reader.warned:
            cause = strangeness(reader, text, observation, network.settings.tagger)
            if cause:
                warnings.warn(cause, stacklevel=_depth())
                reader = reader._replace(warned=True)
        places = observation.sources.tolist()
        return reader, observation, None if kept is None else tuple(kept[at] for at in places)

    def _contents(self, belief: object) -> Contents:
        if not isinstance(belief, Belief):
            raise OotdError(
                f"belief must be a Belief, not {arguments.kind(belief)}. Get one from begin or "
                "observe, or take the .belief of an imagined step."
            )
        held, network = contents(belief), self._network
        if held.model != network.fingerprint:
            raise OotdError(
                "This belief comes from another model, and its states mean nothing to this one. "
                "Load the run that made it, or follow the game again from begin."
            )
        if held.reader.vocabulary is network.vocabulary:
            return held
        # It was unpickled, or training has since made the vocabulary longer.
        lexicon = network.vocabulary.lexicon
        lexicon = lexicon if held.reader.lexicon.names < lexicon.names else held.reader.lexicon
        reader = held.reader._replace(vocabulary=network.vocabulary, lexicon=lexicon)
        return held._replace(reader=reader)


def before_opening(model: Tracker) -> Belief:
    """The empty belief, from which `RESTART` leads to a game's opening. This is not public.

    With it, one batch of `observe` can hold games that begin and games that go on.
    """
    network = model._network
    reader, memory = Reader.of(network.vocabulary), network.start()
    return Belief(Contents(network.fingerprint, reader, memory, None, (), list, 0))


def alike(kinds: Iterable[tuple[int, Hashable]]) -> Iterator[list[int]]:
    """The places of each kind. Games share a batch only if they number their templates alike."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for place, kind in kinds:
        groups[kind].append(place)
    return iter(groups.values())


def _depth() -> int:
    """The `stacklevel` at which this function's caller was called from outside the package."""
    frames = traceback.walk_stack(sys._getframe(1))
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    inside = takewhile(lambda module: module.startswith("ootd."), modules)
    return 1 + sum(1 for _ in inside)
