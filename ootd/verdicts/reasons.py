"""Why a command should fail: the smallest change for which the model says that it works."""

from collections.abc import Iterable, Sequence
from itertools import product

from ootd.text.reader import Code
from ootd.verdicts.edits import Edits
from ootd.world.belief import Belief, contents
from ootd.world.scores import LIKELY, SURE
from ootd.world.simulator import Simulator
from ootd.world.supposing import Change, chances_if

_MAX_EDITS = 3  # beyond a hint. More would find ways to fool the network
_BEAM = 3  # changes that are made longer, of those that do not suffice yet


def find_reason(world: Simulator, belief: Belief, command: Code) -> Change:
    """It is empty if the facts allow the command, or if the model cannot say why they do not.

    Facts about what the command names are tried first. Then each name is suspected in turn.
    Facts about other things come last, as they are many, and one may fool the network.
    """
    edits = Edits(world, belief, command)
    search = _Search(world, belief, command, edits)
    if search.chance(Change()) > LIKELY:
        return Change()
    near, hints = edits.near(), [*edits.hints()]
    if found := search.beam(hints, near, 1, SURE):
        return found
    hints += edits.steps()
    if found := search.beam(hints, [], 1, LIKELY) or search.beam(hints, near, _MAX_EDITS, SURE):
        return found
    if twice := [name for name in edits.things if edits.things.count(name) > 1]:
        return Change(hidden=frozenset(twice))
    starts = [Change(), search.best, *hints]
    for name in reversed(edits.things):
        if found := _against(name, starts, {*near}, search, edits):
            return found
    far = [change.joined(edit) for change, edit in product(starts[:2], edits.far())]
    return search.beam(far, [], 1, SURE) or Change(hidden=_odd_one_out(belief, command))


def _against(
    name: str, starts: list[Change], usual: set[Change], search: "_Search", edits: Edits
) -> Change | None:
    """A thing is at fault if it needs a fact that it never has, or if a new thing would do."""
    new, loose, hints = Change(hidden=frozenset([name])), edits.near(name), [*edits.hints(name)]
    unusual = [edit for edit in loose if edit not in usual]
    one_more = (start.joined(edit) for start, edit in product(starts, unusual))
    if found := search.beam([*hints, *(it for it in one_more if not it.ended)], [], 1, SURE):
        return new._replace(begun=found.begun)
    starts = [*map(new.joined, (*starts, *hints))]
    return new if search.beam(starts, [*map(new.joined, loose)], _MAX_EDITS, LIKELY) else None


def _odd_one_out(belief: Belief, command: Code) -> frozenset[str]:
    """A name in whose place another would make a command that should work now."""
    held = contents(belief)
    commands = held.scores.likely
    differs = commands[commands[:, 1] == command[1]] != command
    _, columns = differs[differs.sum(1) == 1].nonzero()
    return frozenset(held.reader.names[command[column]] for column in columns[:1])


class _Search:
    """For one command in one belief."""

    def __init__(self, world: Simulator, belief: Belief, command: Code, edits: Edits) -> None:
        self._world, self._belief, self._command, self._edits = world, belief, command, edits
        self._known: dict[Change, float] = {}

    @property
    def best(self) -> Change:
        """Of all that it has tried."""
        return max(self._known, key=self._known.__getitem__)

    def chance(self, change: Change) -> float:
        return self._chances([change])[0]

    def _chances(self, changes: Sequence[Change]) -> list[float]:
        if new := [change for change in dict.fromkeys(changes) if change not in self._known]:
            whole = [*map(self._edits.completed, new)]
            chances = chances_if(self._world, self._belief, self._command, whole)
            self._known.update(zip(new, chances, strict=True))
        return [self._known[change] for change in changes]

    def beam(
        self, starts: Iterable[Change], edits: Sequence[Change], rounds: int, level: float
    ) -> Change | None:
        """The plainest change that lifts the chance above the `level`.

        An edit is dropped if the command is likely without it. It only made the model surer.
        """
        changes = [*starts, *edits]
        for _ in range(rounds):
            changes = [*filter(self._edits.is_possible, dict.fromkeys(changes))]
            if enough := self._above(changes, level):
                while enough:
                    best = min(enough, key=lambda it: (self._edits.oddness(it), -self._known[it]))
                    enough = self._above([*best.shorter()], LIKELY)
                return best
            kept = sorted(changes, key=self._known.__getitem__, reverse=True)[:_BEAM]
            changes = [change.joined(edit) for change, edit in product(kept, edits)]
        return None

    def _above(self, changes: Sequence[Change], level: float) -> list[Change]:
        pairs = zip(changes, self._chances(changes), strict=True)
        return [change for change, chance in pairs if chance > level]
