"""The commands to play first, so that one which should fail works."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from ootd.planning.heuristics import relaxed_plan
from ootd.planning.history import History
from ootd.planning.plans import find_plans
from ootd.planning.steps import Plan
from ootd.planning.targets import Target
from ootd.settings.playing import GoalSettings
from ootd.text.commands import fill, parse
from ootd.text.reader import Code, Reader
from ootd.text.schema import Graph
from ootd.text.sentences import listed, quoted
from ootd.verdicts.reasons import find_reason
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import LIKELY, UNKNOWABLE
from ootd.world.simulator import Simulator, chance_after, imagine_choices
from ootd.world.supposing import Change

_BUDGET = 400  # imagined steps of one search
_MAX_SEARCHES = 3
_TRUSTED = 0.85  # the chance of a whole way, above which it is given as `first`


class Way(NamedTuple):
    steps: list[list[str]]
    """Each in every wording that the game may want. It takes only one, and refuses the others."""
    is_trusted: bool
    """If not, it rests on a guess, such as that a cupboard which was never seen has a door."""
    suffices_after: int | None
    """So many steps already do what the command is for, if any do. The rest undo that again."""

    @property
    def advice(self) -> str:
        said = [listed([*map(quoted, step)], "or") for step in self.steps[: self.suffices_after]]
        commands = f"{'play' if self.is_trusted else 'try'} {', then '.join(said)}"
        if self.suffices_after is None:
            return f"First {commands}."
        return f"For its result, {commands}." if said else "Its result holds already."


def find_way(
    world: Simulator, belief: Belief, command: str, code: Code, reason: Change
) -> Way | None:
    """A plan for the facts of the `reason`, at whose end the model expects the command to work.

    To fetch a tool may take the player from where the command is played. Whatever is then lacking
    joins the goal, and the search starts again.
    """
    reader = contents(belief).reader
    for _ in range(_MAX_SEARCHES):
        target = Target(reason.begun, GoalSettings.most_risk, explores=False, avoids=reason.ended)
        (plan,) = find_plans(world, [(History(belief), target)], _BUDGET, relaxed_plan)
        if not plan:
            return None
        (last,) = imagine_choices(world, [plan[-1].belief], [plan[-1].choice])
        then = world.imagine(last.belief, command)
        if then.works > LIKELY:
            states = [*(graph_of(step.belief) for step in plan), graph_of(last.belief)]
            result = graph_of(then.belief) - states[-1]
            done = (at for at, facts in enumerate(states) if result and result <= facts)
            chance = then.works * _chance(world, plan, reason.begun)
            return Way([*_worded(plan, command, reader)], chance > _TRUSTED, next(done, None))
        longer = reason.joined(find_reason(world, last.belief, code))
        if longer.size == reason.size:
            return None
        reason = longer
    return None


def _chance(world: Simulator, plan: Plan, wanted: Graph) -> float:
    """That the game takes each step, and that what one reveals is as the model has guessed."""
    steps = world.imagine([step.belief for step in plan], [step.command for step in plan])
    chance = prod(step.works for step in steps)
    for (before, choice, _), step in zip(plan, steps, strict=True):
        guessed = wanted & (graph_of(step.belief) - graph_of(before))
        if guessed and step.reveals > UNKNOWABLE:
            chance *= chance_after(world, before, choice, guessed)
    return chance


def _worded(plan: Plan, command: str, reader: Reader) -> Iterator[list[str]]:
    """The `command` can only work in a game that takes its wording, so the plan has that too."""
    dialect = reader.dialect.taking(parse(reader.as_trained(command), reader.lexicon)[0])
    for step in plan:
        form, names = parse(step.command, reader.lexicon)
        if wordings := reader.vocabulary.wordings.get(form):
            ranked = dict.fromkeys([form, *wordings])
            yield [fill(other, names) for other in ranked if not dialect.rules_out(other, wordings)]
        else:
            yield [step.command]
