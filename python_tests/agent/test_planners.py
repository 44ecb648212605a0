"""The planners on a scripted network, where the right command is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ootd.agents.table import new_player
from ootd.agents.world_model import WorldModel
from ootd.envs.textworld.cooking import SCHEMA
from ootd.errors import OotdError
from ootd.experiments.presets import resolve
from ootd.learning.exploration import Experience, random_choice
from ootd.paper.networks.heads import ValueScores
from ootd.paper.networks.latent import LatentMemory
from ootd.planning.history import History
from ootd.planning.lookahead import Lookahead
from ootd.planning.situations import ByFacts, ByText, first_situation
from ootd.planning.values import Values
from ootd.settings.model import ModelSettings
from ootd.settings.playing import Incentives
from ootd.text.commands import CommandFilter
from ootd.text.lexicon import Lexicon
from ootd.text.vocabulary import NO_TRIPLES, Vocabulary
from ootd.world.belief import Belief, contents
from ootd.world.memory import GraphMemory
from ootd.world.network import Network
from ootd.world.scores import Scores

COMMANDS = NORTH, SOUTH = "go north", "go south"
THINGS = "cup", "hat", "pen", "mat"
NOTHING, POINT, WIN, LOSS, NEWS = (
    (0, 0, 0, 0),
    (1, 0, 0, 0),
    (1, 1, 0, 0),
    (0, 0, 1, 0),
    (0, 0, 0, 1),
)


class Corridor(Network):
    """`ways` gives each place's (next place, outcome, value) for north and south.

    A text is the name of a place. Without `facts`, the network can only observe.
    """

    heads, whereabouts = SimpleNamespace(scores=Scores), None

    def __init__(self, ways, facts=True):
        names = "player", *ways, *THINGS
        vocabulary = Vocabulary(SCHEMA, Lexicon(names[1:]), names, frozenset(), names, 64)
        super().__init__(ModelSettings(), vocabulary.started().including("", COMMANDS))
        self.ways, self.facts, self.names, self.asked = dict(ways), facts, names, []
        self.world = WorldModel(self, CommandFilter())

    def at(self, place, command=NORTH, commands=COMMANDS):
        """The belief that `command` has led to."""
        return self.world.observe(self.world.begin(place, COMMANDS), command, place, commands)

    def start(self):
        return GraphMemory(NO_TRIPLES, self.slots(self.names), torch.zeros(len(self.names), 1))

    def observe(self, memories, observations):
        places = [told.names[told.mentions[0]] for told in observations]
        return self._arrive(places, [len(told.candidates) for told in observations])

    def imagine(self, memories, commands, extra_templates):
        places = [self.names[memory.edges[0, 2]] for memory in memories]
        self.asked += places
        moves = [
            self.ways[place][way - 1] for place, way in zip(places, commands[:, 1], strict=True)
        ]
        return *self._arrive([move[0] for move in moves], [2] * len(moves)), None

    def _arrive(self, places, counts):
        memories, scores, names = [], [], self.names
        for place, count in zip(places, counts, strict=True):
            edges = self.vocabulary.edges({("player", "at", place)}, names)
            objects = self.slots(names), torch.zeros(len(names), 1)
            memories.append(
                GraphMemory(edges, *objects) if self.facts else LatentMemory(NO_TRIPLES, *objects)
            )
            _, outcomes, values = zip(*self.ways[place][:count], strict=True)
            commands = np.array([[0, 1, 0], [0, 2, 0]])[:count]
            scores.append(Scores(commands, np.array(outcomes, "f"), np.array(values, "f")))
        return memories, lambda: scores


BOLD = {"incentives": {"most_risk": 1.0}, "rescue": {"after": 0}}
"""Values alone choose, with no caution and no plan."""


def player_in(corridor, planner, **tables):
    player = new_player(corridor.world, resolve(BOLD, tables), planner)
    player.reset(0)
    return lambda place: player.act({0: (place, COMMANDS)})[0]


def searched_values(corridor, history):
    config = resolve(BOLD, {"search": {"discount": 0.5}})
    lookahead = Lookahead(corridor.world, Values(config.incentives, 0.5), config.search)
    return lookahead.values({0: history})[0]


def counts_now(history):
    return history.repeats(history.belief, history.situation).tolist()


MISLEADING = {
    "hall": [("pit", NOTHING, 0.9), ("stairs", NOTHING, 0.6)],
    "pit": [("pit", LOSS, 0), ("pit", LOSS, 0)],
    "stairs": [("hall", NOTHING, 0.1), ("attic", NOTHING, 0.5)],
    "attic": [("attic", WIN, 1), ("stairs", NOTHING, 0)],
}


@pytest.mark.parametrize(
    ("planner", "command"), [("dyna-q", NORTH), ("mcts", SOUTH), ("dyna-q+mcts", SOUTH)]
)
def test_search_corrects_a_wrong_q(planner, command):
    assert player_in(Corridor(MISLEADING), planner)("hall") == command


class Stove(Corridor):
    """Cooking changes none of its commands, and it foresees a point only by imagining the step.

    North, south and north pay a point each. South at first pays 2.1, and ends the game.
    """

    def __init__(self):
        super().__init__({"hall": []}, facts=False)

    def observe(self, memories, observations):
        return self._at([0] * len(memories))

    def imagine(self, memories, commands, extra_templates):
        ways = {(0, 1): POINT, (0, 2): (2.1, 1, 0, 0), (1, 2): POINT, (2, 1): WIN}
        stages = [int(memory.states[0]) for memory in memories]
        steps = zip(stages, commands[:, 1].tolist(), strict=True)
        outcomes = np.array([(*ways.get(step, LOSS), 1) for step in steps], "f")
        return *self._at([stage + 1 for stage in stages]), lambda: outcomes

    def _at(self, stages):
        states = [torch.full((len(self.names), 1), stage) for stage in stages]
        scores = ValueScores.of(np.array([[0, 1, 0], [0, 2, 0]]), np.zeros(2, "f"))
        memories = [LatentMemory(NO_TRIPLES, self.slots(self.names), each) for each in states]
        return memories, lambda: [scores] * len(stages)


def test_without_facts_a_search_goes_on_past_a_point_that_changes_no_command():
    act = player_in(Stove(), "mcts", incentives={"winning_bonus": 0}, search={"exploration": 5})
    assert act("hall") == NORTH


def test_plain_mcts_never_reads_q():
    poisoned = {place: [(*way[:2], np.nan) for way in ways] for place, ways in MISLEADING.items()}
    poisoned["pit"][0] = ("pit", NEWS, np.nan)
    act = player_in(Corridor(poisoned), "mcts", incentives={"discovery_bonus": 0.1})
    assert [act(place) for place in ("hall", "stairs", "attic")] == [SOUTH, SOUTH, NORTH]


@pytest.mark.parametrize(("q", "command"), [(0.4, SOUTH), (1.5, NORTH)])
def test_the_search_stops_at_what_cannot_be_known_and_takes_q(q, command):
    corridor = Corridor(
        {
            "hall": [("dream", NEWS, q), ("hall", (2, 0, 1, 0), 0)],
            "dream": [("dream", POINT, 9), ("dream", POINT, 9)],
        }
    )
    assert player_in(corridor, "dyna-q+mcts")("hall") == command
    assert not corridor.asked


@pytest.mark.parametrize("planner", ["dyna-q", "dyna-q+mcts"])
def test_repeats_never_drive_it_into_a_command_that_it_expects_to_lose(planner):
    act = player_in(Corridor({"hall": [("hall", NOTHING, 0.1), ("hall", LOSS, 0)]}), planner)
    assert {act("hall") for _ in range(20)} == {NORTH}


@pytest.mark.parametrize(("most_risk", "plays"), [(1.0, "ss"), (0.25, "ns"), (0.05, "nn")])
def test_a_small_gamble_is_taken_put_off_or_refused_by_the_most_risk(most_risk, plays):
    corridor = Corridor({"hall": [("hall", NOTHING, 0.1), ("attic", (2, 0, 0.1, 0), 0)]})
    act = player_in(corridor, "dyna-q", incentives={"most_risk": most_risk})
    played = [act("hall") for _ in range(12)]
    assert ["n" if played[0] == NORTH else "s", "s" if SOUTH in played else "n"] == [*plays]


@pytest.mark.parametrize(("penalty", "plays"), [(0.1, "nnnsn"), (0.0, "nnnnn")])
def test_a_command_repeated_in_one_belief_loses_its_lead(penalty, plays):
    corridor = Corridor({"hall": [("hall", NOTHING, 0.75), ("hall", NOTHING, 0.5)]})
    act = player_in(corridor, "dyna-q", incentives={"repeat_penalty": penalty})
    assert "".join(act("hall")[3] for _ in range(5)) == plays


def test_an_idle_command_is_no_way_around_the_penalty_on_a_failed_plan():
    corridor = Corridor(
        {
            "hall": [("nook", NOTHING, 0), ("porch", NOTHING, 0)],
            "nook": [("nook", NOTHING, 0), ("porch", NOTHING, 0)],
            "porch": [("hall", NEWS, 1), ("hall", NOTHING, 0)],
        }
    )
    assert searched_values(corridor, History(corridor.at("hall"))) == pytest.approx([0.25, 0.5])
    history = History(corridor.at("porch"))
    for place in ("porch", "porch", "porch", "hall"):  # the promise of news never comes true
        history.advance(corridor.at(place))
    assert searched_values(corridor, history) == pytest.approx([0.05, 0.1])


def test_the_search_does_not_go_round_in_circles():
    corridor = Corridor(
        {
            "hall": [("nook", NOTHING, 50), ("hall", WIN, 0)],
            "nook": [("nook", NOTHING, 50), ("hall", NOTHING, 50)],
        }
    )
    assert player_in(corridor, "dyna-q+mcts", search={"simulations": 4})("hall") == SOUTH
    assert corridor.asked.count("nook") == 2


def test_a_gamble_forfeits_what_would_follow_it():
    corridor = Corridor(
        {
            "hall": [("attic", (0, 0, 0.25, 0), 0), ("hall", LOSS, 0)],
            "attic": [("attic", WIN, 0), ("attic", LOSS, 0)],
        }
    )
    values = searched_values(corridor, History(corridor.at("hall")))
    assert values[0] == pytest.approx(-0.25 + 0.75 * 0.5 * 2)


@pytest.mark.parametrize(("arrival", "kept"), [("stairs", True), ("attic", False)])
def test_the_subtree_is_kept_only_while_the_game_agrees(arrival, kept):
    corridor = Corridor(MISLEADING)
    config = resolve({"search": {"simulations": 200, "max_depth": 3}})
    player = new_player(corridor.world, config, "dyna-q+mcts")
    player.reset(0)
    assert player.act({0: ("hall", COMMANDS)}) == {0: SOUTH}
    player.act({0: (arrival, COMMANDS)})
    assert (player.outline(0).visits.sum() > 200) == kept


def test_a_step_that_the_last_search_imagined_is_not_imagined_again():
    corridor = Corridor(MISLEADING)
    act = player_in(corridor, "dyna-q+mcts", search={"simulations": 200})
    act("hall")
    assert sorted(corridor.asked) == ["hall", "hall", "stairs", "stairs"]
    corridor.asked.clear()
    act("hall")  # which its tree did not expect
    assert not corridor.asked


def test_the_planner_for_rescue_searches_once_q_stalls_and_for_good_if_that_goes_on():
    ways = {"hall": [("hall", NOTHING, 1), ("hall", NOTHING, 0)]}
    ways |= {place: [("hall", POINT, 1), ("hall", POINT, 0)] for place in ("a", "b", "c", "d")}

    def searches(places):
        corridor = Corridor(ways)
        player = new_player(corridor.world, resolve(BOLD), "dyna-q+rescue")
        player.reset(0)
        for place in places.split():
            player.act({0: (place, COMMANDS)})
            yield player.outline(0).visits is not None

    assert [*searches("hall hall a b c")] == [False, False, True, False, False]
    assert [*searches("hall hall hall a b c")] == [False, False, True, True, True, True]


def test_an_unknown_planner_is_refused():
    with pytest.raises(OotdError, match="no planner 'alphazero'"):
        player_in(Corridor(MISLEADING), "alphazero")


INCENTIVES = Incentives(discovery_bonus=0.5, winning_bonus=2, losing_penalty=4)
OUTCOMES = np.array([POINT, WIN, LOSS, (0, 0, 0, 0.1), NEWS], "f")
GAMBLE_OR_NEWS = {"hall": [("hall", (1, 0, 0.5, 0), 6), ("hall", NEWS, 7)]}


def test_points_add_q_while_the_game_goes_on_and_take_it_for_what_cannot_be_known():
    points = Values(INCENTIVES, 0.9)
    assert points.estimates(contents(Corridor(GAMBLE_OR_NEWS).at("hall")).scores).tolist() == [
        1 - 2 + 3,
        7,
    ]
    assert points.rewards(OUTCOMES, np.full(5, 9)) == pytest.approx([1, 3, -4, 0.05, 9])


@pytest.mark.parametrize(("discount", "news"), [(0.75, 2), (1, 50)])
def test_without_q_a_discovery_is_worth_a_discounted_run_of_them(discount, news):
    points = Values(INCENTIVES, discount, uses_q=False)
    assert points.estimates(contents(Corridor(GAMBLE_OR_NEWS).at("hall")).scores).tolist() == [
        1 - 2,
        news,
    ]
    assert points.rewards(OUTCOMES, np.full(5, 9)) == pytest.approx([1, 3, -4, news / 10, news])


def hall_with(thing, outcome=NOTHING):
    """A belief in which `thing` lies in the hall, and going north is expected to give `outcome`."""
    corridor = Corridor(MISLEADING | {"hall": [("hall", outcome, 0), ("hall", NOTHING, 0)]})
    held, facts = contents(corridor.at("hall")), {("player", "at", "hall"), (thing, "at", "hall")}
    edges = corridor.vocabulary.edges(facts, held.reader.names)
    return Belief(held._replace(memory=replace(held.memory, edges=edges)))


@pytest.mark.parametrize(("facts", "kind"), [(True, ByFacts), (False, ByText)])
def test_repeats_are_told_apart_by_facts_where_a_belief_has_them(facts, kind):
    assert type(first_situation(Corridor(MISLEADING, facts).at("hall"))) is kind


def test_with_facts_a_state_is_all_the_facts_and_its_room_only_the_players_place():
    beliefs = hall_with("cup"), hall_with("cup"), hall_with("hat"), Corridor(MISLEADING).at("pit")
    first, *others = map(ByFacts.of, beliefs)
    assert [other.state == first.state for other in others] == [True, False, False]
    assert [other.room == first.room for other in others] == [True, True, False]


@pytest.mark.parametrize(
    ("outcome", "arrival", "count"),
    [(NOTHING, "mat", 3), (POINT, "cup", 3), (POINT, "mat", 0), (NEWS, "mat", 0)],
)
def test_repeats_see_through_new_beliefs_until_a_promise_leads_somewhere_new(
    outcome, arrival, count
):
    history, pit = History(hall_with("cup")), Corridor(MISLEADING).at("pit")
    for belief in (hall_with("hat"), hall_with("pen", outcome)):
        history.advance(belief)
    assert counts_now(history) == [2, 0]
    assert history.repeats(pit, ByFacts.of(pit)).tolist() == [0, 0]
    history.advance(hall_with(arrival))
    assert counts_now(history) == [count, 0]


def test_without_facts_the_landmark_is_what_the_text_names_first_after_a_move_in_a_direction():
    corridor = Corridor(MISLEADING, facts=False)
    history, landmarks = History(corridor.at("hall")), []
    for command, text in [("wait", "pit"), (SOUTH, "stairs, attic"), ("wait", "hall")]:
        history.advance(corridor.at(text, command))
        landmarks.append(corridor.names[history.situation.landmark])
    assert landmarks == ["player", "stairs", "stairs"]


def test_without_facts_repeats_are_counted_by_place_until_a_command_first_pays():
    corridor = Corridor(MISLEADING | {"hall": [("hall", NEWS, 0), ("hall", POINT, 0)]}, facts=False)
    history = History(corridor.at("pit"))
    for _ in range(2):
        history.advance(corridor.at("hall"))
    history.advance(corridor.at("hall", commands=[NORTH]))
    assert counts_now(history) == [2]
    history.advance(corridor.at("stairs"))
    assert counts_now(history) == [0, 0]
    history.advance(corridor.at("hall"))
    assert counts_now(history) == [3, 0]
    for counts in ([0, 0], [0, 1]):
        history.advance(corridor.at("hall", SOUTH))
        assert counts_now(history) == counts


def test_exploration_favours_what_is_new_and_avoids_what_the_model_expects_to_lose():
    # Each command names object 0, the player, so a fact about that object is where it is.
    corridor = Corridor(MISLEADING | {"stairs": [("hall", NOTHING, 0), ("hall", LOSS, 0)]})
    hall, pit, stairs = map(corridor.at, ("hall", "pit", "stairs"))
    experience, random = Experience(), np.random.default_rng(0)

    def share_of_south(belief, experience):
        return np.mean([random_choice(belief, 1.0, random, experience) for _ in range(300)])

    def wear_out(choice, belief):
        memory, command = contents(belief).memory, contents(belief).scores.commands[choice]
        for _ in range(200):
            experience.add(memory.slots, memory.edges, command, eventful=True)

    for choice, belief in [(0, hall), (0, stairs), (0, stairs), (1, pit), (1, stairs)]:
        wear_out(choice, belief)
    assert random_choice(hall, 0.0, random, experience) is None
    assert share_of_south(hall, None) == pytest.approx(0.5, abs=0.1)
    assert share_of_south(hall, experience) > 0.95
    wear_out(1, hall)
    assert share_of_south(hall, experience) == pytest.approx(0.5, abs=0.1)
    assert share_of_south(stairs, experience) < 0.05


@pytest.mark.parametrize("start", ["hall", "stairs"])
def test_no_step_towards_a_goal_wins_the_game_first_even_for_news(start):
    ways = {
        "hall": [("stairs", NOTHING, 0), ("cellar", NOTHING, 0)],
        "stairs": [("attic", (1, 1, 0, 1), 0), ("hall", NOTHING, 0)],
        "cellar": [("hall", NOTHING, 0), ("attic", NEWS, 0)],
        "attic": [("attic", NOTHING, 0), ("attic", NOTHING, 0)],
    }
    player = new_player(Corridor(ways).world, resolve())
    player.reset(0, frozenset({("cup", "in", "player")}))
    player.act({0: (start, COMMANDS)})
    assert player.outline(0).plan[-2:] == (SOUTH, SOUTH)


def test_a_command_that_the_game_withholds_is_not_planned_for_again():
    ways = {
        "hall": [("stairs", NOTHING, 0), ("cellar", NOTHING, 0)],
        "stairs": [("hall", NOTHING, 0), ("attic", NEWS, 0)],
        "cellar": [("hall", NOTHING, 0), ("attic", (0, 0, 0, 0.3), 0)],
        "attic": [("attic", NOTHING, 0), ("attic", NOTHING, 0)],
    }
    player = new_player(Corridor(ways).world, resolve())
    player.reset(0, frozenset({("cup", "in", "player")}))
    assert player.act({0: ("hall", COMMANDS)}) == {0: NORTH}
    assert player.act({0: ("stairs", [NORTH])}) == {0: NORTH}
    assert player.outline(0).departure.refused == SOUTH
    assert player.outline(0).plan == (NORTH, SOUTH, SOUTH)
    player.act({0: ("hall", COMMANDS)}, played={0: SOUTH})
    assert player.outline(0).plan == (SOUTH, SOUTH)


def test_a_plan_that_only_works_in_imagination_is_given_up():
    ways = {
        "hall": [("attic", NOTHING, 0), ("hall", NOTHING, 0)],
        "attic": [("attic", NOTHING, 0), ("attic", NOTHING, 0)],
        "stairs": [("stairs", NOTHING, 0), ("hall", NOTHING, 0)],
    }
    player = new_player(Corridor(ways).world, resolve())
    player.reset(0, frozenset({("player", "at", "attic")}))
    plans = []
    for _ in range(8):  # going north really leads to the stairs
        player.act({0: ("hall", COMMANDS)}, played={0: SOUTH} if plans else None)
        plans.append(player.outline(0).plan)
        player.act({0: ("stairs", COMMANDS)}, played={0: NORTH})
    assert plans == [(NORTH,)] * 6 + [()] * 2
