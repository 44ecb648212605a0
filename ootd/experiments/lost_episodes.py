"""Where a lost episode went wrong, and what the model thinks would have won it."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode
from ootd.planning.heuristics import relaxed_plan
from ootd.planning.history import History
from ootd.planning.plans import find_plans
from ootd.planning.targets import Target
from ootd.settings.playing import GoalSettings
from ootd.text.commands import Template
from ootd.text.grounding import unmet, unseen
from ootd.text.kinds import counted
from ootd.text.reader import Reader
from ootd.text.schema import PLAYER, Graph
from ootd.text.sentences import listed, quoted
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import LIKELY, WON

_BUDGET = 1000  # imagined steps of one search
_MAX_STATES = 3  # of one episode, from which a win is planned
_MAX_RISK = GoalSettings.most_risk


class PostMortem(NamedTuple):
    move: int | None = None
    """The number of the move that lost, or else of the one made nearest a win, if it came near."""
    played: str | None = None
    """That move, or None if the episode had stopped by then."""
    would_have_won: list[str] | None = None
    """From before that move."""
    unfound: tuple[str, ...] = ()
    """With no known way to win, the things of the goal that no text had shown, or not all of."""
    would_have_tried: list[str] | None = None
    """And where the model would have looked for them, at the end."""

    def worded(self, reader: Reader, proven: Set[Template]) -> "PostMortem":
        """In the wording that its game took in the end, or else in one that other games did."""
        if not (reader.dialect.proven or reader.dialect.refused):
            reader = reader._replace(dialect=reader.dialect.taking(*proven))

        won, tried = (
            commands and [*map(reader.reworded, commands)]
            for commands in (self.would_have_won, self.would_have_tried)
        )
        return self._replace(would_have_won=won, would_have_tried=tried)

    def __str__(self) -> str:
        if self.would_have_won == [self.played]:
            return f"Move {self.move} should have won, so the model may have misread the task."
        if self.would_have_won:
            when = (
                "It stopped"
                if self.played is None
                else f"Move {self.move} was {quoted(self.played)}"
            )
            return f"{when}, where {_in_turn(self.would_have_won)} should have won."
        lead = "Next" if self.played is None else "Instead"
        advice = f" {lead}, try {_in_turn(self.would_have_tried)}." if self.would_have_tried else ""
        if self.played is not None:
            return f"Move {self.move}, {quoted(self.played)}, lost.{advice}"
        if self.unfound:
            return f"It never found the {listed(self.unfound)}.{advice}"
        return f"The model knows no way to have won.{advice}"


def _in_turn(commands: Sequence[str]) -> str:
    return ", then ".join(map(quoted, commands))


def look_back(world: WorldModel, episode: Episode, beliefs: Sequence[Belief]) -> PostMortem:
    """`beliefs` has one for each step."""
    commands, last = [step.action for step in episode.steps[1:]], contents(beliefs[-1])
    if not (last.memory.has_facts and last.reader.vocabulary.schema.has_goals):
        return PostMortem()
    # A log may call any episode lost that was not won.
    if episode.steps[-1].lost and world.imagine(beliefs[-2], commands[-1]).lost > _MAX_RISK:
        way = _way_to_win(world, beliefs[-2])
        better = PostMortem(would_have_won=way) if way else _searching(world, beliefs[-2])
        return better._replace(move=len(commands), played=commands[-1])
    times = _hopeful_times(beliefs)
    ways = {time: way for time in times if (way := _way_to_win(world, beliefs[time]))}
    if not ways:
        return _searching(world, beliefs[-1])
    time = min(ways, key=lambda time: (len(ways[time]), time))
    way = ways[time]
    while len(way) > 1 and time < len(commands) and _follows(world, beliefs, time, way):
        time, way = time + 1, way[1:]
    return PostMortem(time + 1, commands[time] if time < len(commands) else None, way)


def _searching(world: WorldModel, belief: Belief) -> PostMortem:
    tried = _plan(world, belief, Target(belief.goal, _MAX_RISK, WON))
    asked = {counted(end)[1]: end for fact in belief.goal for end in fact[::2]}
    unfound = sorted(asked.get(name, name) for name in _unfound(belief))
    return PostMortem(unfound=(*unfound,), would_have_tried=tried)


def _hopeful_times(beliefs: Sequence[Belief]) -> list[int]:
    """The first of each state in which all of the goal's things were found, the likeliest first.

    A state differs from another only by the facts about the player and the goal's things.
    """
    firsts: dict[Graph, tuple[int, int, int]] = {}
    for time, belief in enumerate(beliefs):
        if belief.goal and not _unfound(belief):
            left = unmet(belief.goal, graph_of(belief))
            wanted = {end for fact in left for end in fact[::2]}
            own = frozenset(fact for fact in belief.facts if PLAYER in fact)
            near = sum(not wanted.isdisjoint(fact[::2]) for fact in own)
            firsts.setdefault(left | own, (len(left), -near, time))
    return [time for *_, time in sorted(firsts.values())[:_MAX_STATES]]


def _unfound(belief: Belief) -> set[str]:
    facts, schema = graph_of(belief), contents(belief).reader.vocabulary.schema
    return unseen(unmet(belief.goal, facts), facts, schema)


def _follows(world: WorldModel, beliefs: Sequence[Belief], time: int, way: list[str]) -> bool:
    """Whether the episode's next move did what the way's first step does."""
    return world.imagine(beliefs[time], way[0]).belief.facts == beliefs[time + 1].facts


def _way_to_win(world: WorldModel, belief: Belief) -> list[str] | None:
    """A plan for the goal and, where that does not win yet, for what is left to do then."""
    if (way := world.plan(belief, budget=_BUDGET)) is None:
        return None
    for command in way:
        step = world.imagine(belief, command)
        if step.won > LIKELY:
            return way
        belief = step.belief
    target = Target(frozenset(), _MAX_RISK, WON, suffices=False, explores=False)
    rest = _plan(world, belief, target)
    return way + rest if rest else None


def _plan(world: WorldModel, belief: Belief, target: Target) -> list[str] | None:
    (plan,) = find_plans(world, [(History(belief), target)], _BUDGET, relaxed_plan)
    return [step.command for step in plan] if plan else None
