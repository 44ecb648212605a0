"""Following a game from its text, with any network."""

import sys
import traceback
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple, Self, overload

from ootd.errors import OotdError
from ootd.text.commands import RESTART, CommandFilter, arguments_of, parse
from ootd.text.reader import Observation, Reader
from ootd.text.strangeness import strangeness
from ootd.text.vocabulary import Indices, formless
from ootd.world import arguments, hearing
from ootd.world.asked import asked_for
from ootd.world.belief import Belief, Contents, contents
from ootd.world.corrections import corrected, has_corrections, undescribed
from ootd.world.native_switch import with_one_check
from ootd.world.network import IN_TRAINING, Network, running

Strings = Iterable[str]
Listed = Strings | None
"""A step's candidates. With None, the model's own commands stand in."""


class _Step(NamedTuple):
    """One game's part of a call of `observe`."""

    before: Contents
    command: str
    text: str
    candidates: list[str] | None
    hints: list[str]
    rejected: bool | None

    @property
    def answer(self) -> str:
        """The text that is read. That of a rejection may echo names of things that do not exist."""
        return "" if self.rejected and self.before.memory.has_facts else self.text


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
        self,
        belief: Belief,
        command: str,
        text: str,
        commands: Listed = None,
        names: Strings = (),
        rejected: bool | None = None,
    ) -> Belief: ...
    @overload
    def observe(
        self,
        belief: Sequence[Belief],
        command: Sequence[str],
        text: Sequence[str],
        commands: Sequence[Listed] | None = None,
        names: Sequence[Strings] = (),
        rejected: Sequence[bool | None] | None = None,
    ) -> list[Belief]: ...
    @with_one_check
    def observe(
        self,
        belief: Any,
        command: Any,
        text: Any,
        commands: Any = None,
        names: Any = (),
        rejected: Any = None,
    ) -> Belief | list[Belief]:
        """The belief after `command` was played, and the game gave `text` and any `commands`.

        A caller who knows whether the game `rejected` the command may say so. Otherwise the text
        tells. A rejected command brings no object, and one that is said to be changes no fact.
        """
        if not arguments.is_list(belief):
            return self.observe([belief], [command], [text], [commands], [names], [rejected])[0]
        before = list(map(self._contents, belief))
        size = len(before)
        if names is None or (isinstance(names, tuple | list) and not names):
            names = [()] * size
        commands = [None] * size if commands is None else commands
        rejected = [None] * size if rejected is None else rejected
        given = (
            map(arguments.command, arguments.batch(command, "command", size)),
            map(arguments.text, arguments.batch(text, "text", size)),
            map(arguments.candidates, arguments.batch(commands, "commands", size)),
            map(arguments.names, arguments.batch(names, "names", size)),
            map(arguments.rejected, arguments.batch(rejected, "rejected", size)),
        )
        steps = list(map(_Step, before, *given))
        if any(step.candidates is None for step in steps) and not self._network.knows_commands:
            raise OotdError(
                "A model-free agent needs candidate commands. With TextWorld, start the game with "
                "EnvInfos(admissible_commands=True)."
            )
        after = self._follow(steps)
        vain = {n: step for n in range(size) if (step := _as_rejected(steps[n], after[n]))}
        for n, held in zip(vain, self._follow([*vain.values()]), strict=True):
            after[n] = held
        return [Belief(self._warned(*pair)) for pair in zip(steps, after, strict=True)]

    def _follow(self, steps: Sequence[_Step]) -> list[Contents]:
        if not steps:
            return []
        network, texts = self._network, [step.answer for step in steps]
        readers = [step.before.reader.naming(step.hints) for step in steps]
        if network.takes_listed_names:
            each = zip(readers, steps, strict=True)
            readers = [reader.listing(step.answer, step.candidates or ()) for reader, step in each]
        with running(network):
            told = network.find_names(readers, texts)
        read, after = list(map(self._read, told, steps)), {}
        for group in alike(enumerate((seen.extra_templates, seen.listed) for _, seen, _ in read)):
            with running(network):
                memories, forecasts = network.observe(
                    [steps[n].before.memory for n in group], [read[n][1] for n in group]
                )
            for place, (n, memory) in enumerate(zip(group, memories, strict=True)):
                reader, observation, spelt = read[n]
                reader = network.read_goal(reader, steps[n].answer, memory)
                parts = reader, memory, observation, spelt
                held = Contents(network.fingerprint, *parts, forecasts, place)
                if has_corrections(network):
                    unknown = undescribed(steps[n].before, held)
                    held = corrected(network, held, (*asked_for(held),), unknown)
                after[n] = _with_outcome(steps[n], held)
        return [after[n] for n in range(len(steps))]

    def _read(
        self, reader: Reader, step: _Step
    ) -> tuple[Reader, Observation, tuple[str, ...] | None]:
        """The reader after a step, the step, and the game's spelling of its candidates."""
        listed = step.candidates
        kept = None if listed is None else self._considered(listed, reader)
        played = hearing.heard(step.command, step.before, reader)
        observation = reader.read(played, step.answer, kept, bool(step.rejected))
        spelt = None if kept is None else tuple(kept[at] for at in observation.sources.tolist())
        return reader.after(observation).shown(kept or ()), observation, spelt

    def _considered(self, candidates: list[str], reader: Reader) -> list[str]:
        """Until the game has named the thing of a command that stays, any new thing may be that."""
        vocabulary, kept = reader.vocabulary, {*self._filter.apply(candidates, reader.plain)}
        if vocabulary.loose and len(kept) < len(candidates):
            parsed = {command: parse(command, reader.lexicon) for command in candidates}
            met = {*reader.names, *dict(reader.roles).values()}
            met = met.union(*(names for _, names in parsed.values()))
            staying = (parse(command, reader.lexicon) for command in self._filter.keep)
            unmet = {form for form, names in staying if not met.issuperset(names)}
            for command, (form, names) in parsed.items():
                if form in unmet and vocabulary.trained_names.isdisjoint(names):
                    kept.add(command)
        return [command for command in candidates if command in kept]

    def _warned(self, step: _Step, after: Contents) -> Contents:
        """Once in a game, it tells the user of a text that means nothing to the model."""
        network, reader = self._network, after.reader
        if not network.knows_commands or network.fingerprint == IN_TRAINING or reader.warned:
            return after
        assert after.observation
        if _is_idle(step, after) and (
            step.command in reader.letdowns
            or self._should_change(step.before, after.observation.action)
        ):
            reader = reader._replace(letdowns=(*reader.letdowns, step.command))
        if cause := strangeness(reader, step.answer, after.observation, network.settings.tagger):
            warnings.warn(cause, stacklevel=_depth())
        return after._replace(reader=reader._replace(warned=bool(cause)))

    def _should_change(self, before: Contents, command: Indices) -> bool:
        """Whether the model expects a command to work and to change the facts."""
        return False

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


def _is_idle(step: _Step, after: Contents) -> bool:
    memory = after.memory
    return memory.has_facts and memory.edges.tobytes() == step.before.memory.edges.tobytes()


def _with_outcome(step: _Step, after: Contents) -> Contents:
    """With what it shows that the command has changed the facts, or has not."""
    if step.rejected is False or not _is_idle(step, after):
        dialect = hearing.after_success(step.command, step.before, after.reader)
        after = after._replace(reader=after.reader._replace(dialect=dialect))
    if not (after.observation and _is_idle(step, after)):
        return after
    played, before = {tuple(after.observation.action.tolist())}, step.before
    idle = before.idle - played if step.rejected is False else before.idle | played
    rejected = before.rejected | played if step.rejected else before.rejected - played
    return after._replace(idle=idle, rejected=rejected)


def _as_rejected(step: _Step, after: Contents) -> _Step | None:
    """The step to follow in place of one that has changed no fact, if it must leave less trace.

    A new name in its command is no object. If the wording may be at fault, the command is not.
    """
    seen, before = after.observation, step.before
    assert seen
    if step.rejected is False or not (before.reader.has_begun and _is_idle(step, after)):
        return None
    dialect, is_misworded = hearing.after_failure(step.command, before, after.reader)
    names_a_stranger = step.rejected is None and arguments_of(seen.action).max() >= seen.known
    if not (is_misworded or names_a_stranger or dialect != after.reader.dialect):
        return None
    before = before._replace(reader=before.reader._replace(dialect=dialect))
    command = formless(()) if is_misworded else step.command
    return step._replace(before=before, command=command, rejected=True)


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
