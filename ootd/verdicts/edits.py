"""The changes of a belief that are worth asking about, for one command.

A network may say anything of a world that could not be. So a fact is supposed only if training had
its names in such places, and it ends the facts that it excludes.
"""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from ootd.text.commands import arguments_of
from ootd.text.grounding import unmet
from ootd.text.operators import counts_in, filled
from ootd.text.places import is_usual
from ootd.text.reader import Code
from ootd.text.schema import IS, PLAYER, Triple
from ootd.world.belief import Belief, contents
from ootd.world.simulator import Simulator, imagine_choices, imagine_taken
from ootd.world.supposing import Change


class Edits:
    """Where a method takes a name as `new`, that thing may have the facts of any other."""

    def __init__(self, world: Simulator, belief: Belief, command: Code) -> None:
        reader = contents(belief).reader
        self._vocabulary, self._facts, self._goal = reader.vocabulary, belief.facts, belief.goal
        self._schema, self._roles = reader.vocabulary.schema, dict(reader.roles)
        first, form, *later = command
        self.names = [reader.names[row] for row in (first, *later) if row]
        self._form = reader.templates[form]
        self.things = [name for name in self.names if name not in self._schema.numbers]
        self._named = {PLAYER, *self.things}
        self._world, self._belief = world, belief
        self._constants = {*self._schema.constants} - {PLAYER}
        self._excluded = self._vocabulary.rules.excluder(self._facts)
        (after,) = imagine_taken(world, [belief], [reader.spell(command)])
        self._no_needs = self._facts | after.facts  # its own results are none

    def near(self, new: str = "") -> list[Change]:
        """About the player, the command's things, their places, and the things in those."""
        core = self._with_places(self._named)
        others = {subject for subject, _, target in self._facts if target in core}
        subjects = core | self._constants.difference(self._schema.states, self._schema.numbers)
        begun = self._begun([*self._links(subjects, core), *self._states(core | others)], new)
        ended = (fact for fact in sorted(self._facts) if self._may_end(fact, new))
        return [*begun, *(Change(ended=frozenset([fact])) for fact in ended)]

    def far(self) -> list[Change]:
        """A command may need a tool, or the state of a thing, that it does not name."""
        things = {end for fact in self._facts for end in fact[::2]} - self._constants
        return self._begun([*self._links(things, {PLAYER}), *self._states(things)], "")

    def hints(self, new: str = "") -> Iterator[Change]:
        """Whole sets of facts, of which no single one may raise the chance."""
        for operator in self._vocabulary.operators:
            if operator.form == self._form and operator.arity:
                needs = filled(operator.needs, self.names) - self._facts
                counts = counts_in(self._facts, self._schema.count_relations)
                changes = (operator.changes(self.names) or {}).items()
                needs |= {(*what, str(-by)) for what, by in changes if counts.get(what, 0) < -by}
                if all(self._is_usual(fact, new) for fact in needs):
                    yield Change(needs, filled(operator.bars, self.names) & self._facts)
        if not any(name in fact for fact in self._facts for name in self.things):
            yield Change(unmet(self._goal, self._facts) - self._no_needs)

    def steps(self) -> list[Change]:
        """What the model imagines of the other commands that name only its things and their places.

        To go to a desk may also bring the player near its lamp, which no single edit does.
        """
        held, core = contents(self._belief), self._with_places(self._named)
        is_core = np.array([name in core for name in held.reader.names])
        choices = np.flatnonzero(is_core[arguments_of(held.scores.commands)].all(1))
        choices = choices[held.scores.commands[choices, 0] > 0]
        steps = imagine_choices(self._world, [self._belief] * len(choices), choices.tolist())
        return [Change(step.belief.facts - self._facts) for step in steps]

    def is_possible(self, change: Change) -> bool:
        return len(change.begun) < 2 or not self._vocabulary.rules.broken(change.begun)

    def completed(self, change: Change) -> Change:
        """With the end of all that its new facts exclude."""
        return change._replace(ended=change.ended.union(*map(self._excluded, change.begun)))

    def oddness(self, change: Change) -> tuple[int, int, int]:
        """Of two reasons that both suffice, the less odd one is given."""
        amounts = sum(int(target) for _, _, target in change.begun if target.isdecimal())
        return change.size, len(change.ended) + sum(map(self._oddness, change.begun)), amounts

    def _oddness(self, fact: Triple) -> int:
        """From "the door is open" to "the fridge is in the garden". To end a fact counts 1."""
        subject, relation, target = fact
        if relation == IS or {subject, target} <= self._named | self._constants:
            return 0
        if subject in self._constants:  # such as an exit from this room
            return 2
        return 3 if PLAYER in fact else 4

    def _with_places(self, things: set[str]) -> set[str]:
        """With all that their facts lead to, as from a carrot to its fridge and that one's room."""
        places = {target for subject, _, target in self._facts if subject in things}
        more = places - things - self._constants
        return self._with_places(things | more) if more else things

    def _links(self, subjects: set[str], targets: set[str]) -> Iterator[Triple]:
        relations = {*self._schema.fact_relations} - {IS, *self._schema.count_relations}
        return (fact for fact in product(subjects, relations, targets) if fact[0] != fact[2])

    def _states(self, things: set[str]) -> Iterator[Triple]:
        yield from product(things, [IS], self._schema.states)
        yield from product(things, self._schema.count_relations, self._schema.numbers[1:])

    def _may_end(self, fact: Triple, new: str) -> bool:
        """A thing cannot simply be nowhere, but it may leave the hands, or a named thing."""
        subject, relation, target = fact
        is_state = relation == IS and not self._vocabulary.rules.is_fixed(fact)
        return (
            subject in (PLAYER, new)
            or target in self._named
            or (is_state and subject in self._named)
        )

    def _begun(self, facts: Iterable[Triple], new: str) -> list[Change]:
        usual = (fact for fact in {*facts} - self._no_needs if self._is_usual(fact, new))
        return [Change(frozenset([fact])) for fact in sorted(usual)]

    def _is_usual(self, fact: Triple, new: str) -> bool:
        subject, target = ("" if end == new else self._roles.get(end, end) for end in fact[::2])
        return is_usual((subject, fact[1], target), self._vocabulary.places)
