"""A target and an episode, described to the native search. `csrc/plans/query.h` has the fields."""

from collections.abc import Collection

from ootd.planning.effects import Effects
from ootd.planning.heuristics import Heuristic, checked, relaxed_plan
from ootd.planning.history import History
from ootd.planning.operators import Instances
from ootd.planning.symbols import Symbols
from ootd.planning.targets import Target, outcomes_of
from ootd.text.grounding import has_choices, unseen
from ootd.text.vocabulary import Indices
from ootd.world.belief import contents, graph_of
from ootd.world.simulator import Simulator, chances_of_finding


class Query:
    def __init__(
        self, world: Simulator, history: History, target: Target, heuristic: Heuristic
    ) -> None:
        belief, held = history.belief, contents(history.belief)
        self._reader = reader = held.reader
        schema, rules = reader.vocabulary.schema, reader.vocabulary.rules
        self._symbols = symbols = Symbols(reader.names, schema.constants, schema.count_relations)
        self._heuristic, self._effects = heuristic, Effects(symbols)
        self._instances = instances = Instances(reader, self._effects)
        facts, goal = graph_of(belief), target.wanted(belief)
        instances.note_facts(goal)

        self.target, self.effects = target, symbols.native
        self.goal, self.avoids = symbols.facts(goal), symbols.facts(target.avoids)
        self.edges, self.scores = held.memory.edges, held.scores
        self.outcomes = outcomes_of(world, belief)
        self.relations = [*map(symbols.word, schema.relations)]
        self.place, self.numbers = symbols.word(schema.place), len(schema.numbers)
        self.foresees_discoveries = held.scores.foresees_discoveries

        missing = unseen(goal - facts, facts, schema)
        self.tried, self.rooms = history.tried, history.rooms
        self.visited = [*map(symbols.facts, history.visited)] if missing else []
        self.misses, self.is_missing = bool(missing), self._rows(missing)
        self.is_ruled_out = self._rows(target.ruled_out) if target.ruled_out else []
        self.finds = chances_of_finding(world, belief, missing)
        must_meet_goal = rules.only_goal_wins and target.suffices and bool(target.goal)
        self.may_end_for_prize = not (target.prize is None or target.is_guess or must_meet_goal)
        self._is_settled = goal == target.goal and not has_choices(goal, reader.names)

    def _rows(self, names: Collection[str]) -> list[bool]:
        return [name in names for name in self._reader.names]

    # The search calls these, and saves itself the call where one is None.

    def spell(self, commands: Indices) -> list[int]:
        return [self._symbols.command(self._reader.spell(code)) for code in commands.tolist()]

    @property
    def wanted(self) -> object:
        def wanted(facts: list[int]) -> list[int]:
            graph, vocabulary = self._symbols.graph(facts), self._reader.vocabulary
            return self._symbols.facts(self.target.wanted_among(graph, vocabulary))

        return None if self._is_settled else wanted

    @property
    def heuristic(self) -> object:
        def estimate(facts: list[int], goal: list[int]) -> tuple[float, list[int]]:
            graph = self._symbols.graph
            moves, helpful = checked(self._heuristic(graph(facts), graph(goal), self._effects))
            return float(moves), [*map(self._symbols.command, helpful)]

        return None if self._heuristic is relaxed_plan else estimate

    @property
    def note_facts(self) -> object:
        def note(facts: list[int]) -> None:
            self._instances.note_facts(self._symbols.graph(facts))

        return note if self._instances.follows_facts else None

    @property
    def note_commands(self) -> object:
        def note(commands: Indices) -> None:
            self._instances.note_commands(commands.tolist())

        return note if self._instances.follows_commands else None
