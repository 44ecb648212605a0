"""What a model says of one command."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any, Literal

from ootd.settings.playing import GoalSettings
from ootd.text.kinds import kind_of
from ootd.text.reader import Code
from ootd.text.schema import IS, PLAYER, Graph, Triple
from ootd.text.sentences import clauses, listed, quoted
from ootd.verdicts.reasons import find_reason
from ootd.verdicts.ways import Way, find_way
from ootd.verdicts.wording import Fault, find_fault, things_in
from ootd.world.belief import Belief, contents
from ootd.world.scores import LIKELY
from ootd.world.simulator import ImaginedStep, Simulator, settings_of
from ootd.world.supposing import Change

Cause = Literal[
    "unknown name", "wrong form", "missing fact", "blocking fact", "unfit name", "failed before"
]
_MAX_ALIKE = 5  # things of an unknown name's kind, that a sentence lists


class Verdict:
    """Get one from `world.check`. All but `chance` is worked out when it is first read."""

    def __init__(self, world: Simulator, belief: Belief, command: str, step: ImaginedStep) -> None:
        self._world, self._belief, self._command, self._step = world, belief, command, step

    @property
    def chance(self) -> float:
        """That the game takes the command. Below one half, it should fail."""
        return self._step.works

    @property
    def missing(self) -> Graph:
        """The facts that it needs, and that do not hold."""
        return self._reason.begun

    @property
    def blocking(self) -> Graph:
        """The facts that hold, and that stand in its way."""
        return self._reason.ended

    @property
    def unknown(self) -> tuple[str, ...]:
        """The names in it that no text has told."""
        return self._fault.unknown if self._fault else ()

    @property
    def unfit(self) -> tuple[str, ...]:
        """The things in it that the game never takes there. They cannot get what is `missing`."""
        return tuple(sorted(self._reason.hidden))

    @property
    def first(self) -> list[str] | None:
        """Commands that should make it possible: none if it is, and None if no way is known."""
        if not self._fails:
            return []
        way = self._way
        return [*chain.from_iterable(way.steps)] if way and way.is_trusted else None

    @property
    def instead(self) -> str | None:
        """For wrong words, the command that was probably meant, if that is safe to play now."""
        meant = self._meant
        return meant._command if meant and not (meant._fails or meant._is_risky) else None

    @property
    def cause(self) -> Cause | None:
        """The chief reason. None if it should work, or if the model cannot say why not."""
        if self._fault:
            return "unknown name" if self.unknown else "wrong form"
        if self.unfit:
            return "unfit name"
        if self.missing or self.blocking:
            return "missing fact" if self.missing else "blocking fact"
        return "failed before" if self._code in contents(self._belief).idle else None

    def parts(self) -> dict[str, Any]:
        """All of it, in plain lists and strings, as for JSON."""
        return {
            "sentence": str(self),
            "chance": self.chance,
            "cause": self.cause,
            "missing": sorted(map(list, self.missing)),
            "blocking": sorted(map(list, self.blocking)),
            "unknown": [*self.unknown],
            "unfit": [*self.unfit],
            "first": self.first,
            "instead": self.instead,
        }

    @property
    def _fails(self) -> bool:
        return self.chance < LIKELY

    @property
    def _is_risky(self) -> bool:
        return self._step.lost > GoalSettings.most_risk

    @cached_property
    def _fault(self) -> Fault | None:
        return find_fault(self._world, self._belief, self._command) if self._fails else None

    @cached_property
    def _meant(self) -> "Verdict | None":
        if not (self._fault and (meant := self._fault.meant)):
            return None
        step = self._world.imagine(self._belief, meant)
        verdict = Verdict(self._world, self._belief, meant, step)
        verdict._fault = None
        return verdict

    @cached_property
    def _code(self) -> Code | None:
        """Of a command that should fail, though its words are right."""
        reader = contents(self._belief).reader
        is_due = self._fails and not self._fault
        return reader.encode(reader.as_trained(self._command)) if is_due else None

    @cached_property
    def _reason(self) -> Change:
        if self._meant:
            return self._meant._reason
        # Only the main network's heads go by the facts. Those of the paper read the states.
        if self._code and settings_of(self._world).network == "main":
            return find_reason(self._world, self._belief, self._code)
        return Change()

    @cached_property
    def _way(self) -> Way | None:
        if self._code and self._reason.size and not self.unfit:
            return find_way(self._world, self._belief, self._command, self._code, self._reason)
        return None

    def __repr__(self) -> str:
        return f"<Verdict on {quoted(self._command)}: chance {self.chance:.2f}>"

    def __str__(self) -> str:
        command = quoted(self._command)
        if self._fails:
            of_facts = self._meant._of_facts("That") if self._meant else self._of_facts("It")
            return " ".join([f"{command} should fail.", *self._of_words(), *of_facts])
        if self.chance == LIKELY:
            return f"The model cannot judge {command}."
        return f"{command} should work{self._warning}."

    @property
    def _warning(self) -> str:
        return ", but that may lose the game" if self._is_risky else ""

    def _of_words(self) -> Iterator[str]:
        if not self._fault:
            return
        if self._fault.is_of_form:
            yield "The game is not known to take that form."
        elif not self.unknown:
            choices = self._fault.choices[:_MAX_ALIKE]
            such = f", such as {listed([*map(quoted, choices)], 'or')}" if choices else ""
            yield f"It must name each thing as the game does{such}."
        for name in self.unknown:
            alike = [thing for thing in things_in(self._belief) if kind_of(thing) == kind_of(name)]
            others = f", only of the {listed(alike)}" if 0 < len(alike) <= _MAX_ALIKE else ""
            yield f"No text has told of a thing called {quoted(name)}{others}."
        if self._meant:
            yield f"It probably means {quoted(self._meant._command)}{self._meant._warning}."

    def _of_facts(self, subject: str) -> Iterator[str]:
        if self.unfit:
            yield f"{subject} cannot work with the {listed(self.unfit)} in that place."
            return
        if self.missing:
            yield f"{subject} works only if {listed(clauses(self.missing))}."
            if others := {*self._displaced()}:
                yield f"Now {listed(clauses(others))}."
        if self.blocking:
            yield f"{subject} cannot work while {listed(clauses(self.blocking))}."
        if self.cause == "failed before":
            yield f"{subject} has failed before, and nothing has changed since."
        elif self._fails and not self.cause:
            yield "The model cannot say why."
        if self._way:
            yield self._way.advice

    def _displaced(self) -> Iterator[Triple]:
        """What holds in place of the missing facts about things, such as where one is now."""
        facts = self._belief.facts
        excluded = contents(self._belief).reader.vocabulary.rules.excluder(facts)
        for new in (fact for fact in self.missing if fact[0] != PLAYER):
            yield from (old for old in excluded(new) if IS not in old or IS in new)
            yield from (old for old in facts if old[:2] == new[:2] and IS not in new)
