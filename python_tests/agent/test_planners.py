"""The planners on a scripted world model, where the right command is known."""

from dataclasses import replace

import cottage
import numpy as np
import pytest

from ootd.errors import OotdError
from ootd.settings.config import Config
from ootd.learning.exploration import Detours, Experience
from ootd.world.belief import Belief
from ootd.planning.repeats import Habits
from ootd.planning.lookahead import Lookahead
from ootd.settings.playing import Incentives

COMMANDS = ["go north", "go south"]
NOTHING, POINT, WIN, LOSS, NEWS = (
    (0, 0, 0, 0),
    (1, 0, 0, 0),
    (1, 1, 0, 0),
    (0, 0, 1, 0),
    (0, 0, 0, 1),
)


class Corridor:
    """`world` gives each place's (next place, outcome, value) for north and south."""

    def __init__(self, world):
        self.world, self.vocabulary, self.asked = world, cottage.vocabulary(), []
        self.vocabulary.learn(" ".join(world), COMMANDS)
        self.places = {self.vocabulary.words[place]: place for place in world}

    def start(self, opening):
        return self.at(opening)

    def at(self, place):
        _, outcomes, values = zip(*self.world[place], strict=True)
        key, commands = (
            np.array([[0, 0, self.vocabulary.words[place]]]),
            np.array([[0, 1, 0], [0, 2, 0]]),
        )
        floats = np.array(values, np.float32), np.array(outcomes, np.float32)
        return Belief(("player",), place, np.zeros(1, int), key, None, commands, *floats)

    def observe(self, beliefs, observations):
        return [self.at(self.places[observation.words[0]]) for observation in observations]

    def imagine(self, beliefs, choices):
        self.asked += [belief.opening for belief in beliefs]
        moves = [self.world[b.opening][choice] for b, choice in zip(beliefs, choices, strict=True)]
        return [self.at(move[0]) for move in moves], np.array([move[1] for move in moves], "f")


def player_in(model, planner, **tables):
    player = Config.resolve(tables).player(model, planner)
    player.reset(0)
    return lambda place: player.act({0: (place, COMMANDS)})[0]


MISLEADING = {
    "hall": [("pit", NOTHING, 0.9), ("stairs", NOTHING, 0.6)],
    "pit": [("pit", LOSS, 0), ("pit", LOSS, 0)],
    "stairs": [("hall", NOTHING, 0.1), ("attic", NOTHING, 0.5)],
    "attic": [("attic", WIN, 1), ("stairs", NOTHING, 0)],
}


@pytest.mark.parametrize(
    ("planner", "command"),
    [("dyna-q", "go north"), ("mcts", "go south"), ("dyna-q+mcts", "go south")],
)
def test_search_corrects_a_wrong_q(planner, command):
    assert player_in(Corridor(MISLEADING), planner)("hall") == command


def test_plain_mcts_never_reads_q():
    poisoned = {place: [(*way[:2], np.nan) for way in ways] for place, ways in MISLEADING.items()}
    poisoned["pit"][0] = ("pit", NEWS, np.nan)
    act = player_in(Corridor(poisoned), "mcts", incentives={"discovery_bonus": 0.1})
    assert [act(place) for place in ("hall", "stairs", "attic")] == [*["go south"] * 2, "go north"]


@pytest.mark.parametrize(("q", "command"), [(0.4, "go south"), (1.5, "go north")])
def test_the_search_stops_at_what_cannot_be_known_and_takes_q(q, command):
    model = Corridor(
        {
            "hall": [("dream", NEWS, q), ("hall", (2, 0, 1, 0), 0)],
            "dream": [("dream", POINT, 9), ("dream", POINT, 9)],
        }
    )
    assert player_in(model, "dyna-q+mcts")("hall") == command
    assert set(model.asked) == {"hall"}


@pytest.mark.parametrize(("penalty", "plays"), [(0.1, "nnnsn"), (0.0, "nnnnn")])
def test_a_command_repeated_in_one_belief_loses_its_lead(penalty, plays):
    model = Corridor({"hall": [("hall", NOTHING, 0.75), ("hall", NOTHING, 0.5)]})
    act = player_in(model, "dyna-q", incentives={"repeat_penalty": penalty})
    assert "".join(act("hall")[3] for _ in range(5)) == plays


def test_an_idle_command_is_no_way_around_the_penalty_on_a_failed_plan():
    model = Corridor(
        {
            "hall": [("nook", NOTHING, 0), ("porch", NOTHING, 0)],
            "nook": [("nook", NOTHING, 0), ("porch", NOTHING, 0)],
            "porch": [("hall", NEWS, 1), ("hall", NOTHING, 0)],
        }
    )
    config, habits = Config.resolve({"search": {"discount": 0.5}}), Habits(at=0)

    def values_in_hall():
        lookahead = Lookahead(model, config.search, Incentives(repeat_penalty=0.2), use_q=True)
        return lookahead.values({0: model.at("hall")}, {0: habits})[0]

    assert values_in_hall() == pytest.approx([0.25, 0.5])
    for _ in range(4):  # the porch's promise of news never comes true
        habits.play(model.at("porch"), 0)
    assert values_in_hall() == pytest.approx([0.05, 0.1])


def test_the_search_does_not_go_round_in_circles():
    model = Corridor(
        {
            "hall": [("nook", NOTHING, 50), ("hall", WIN, 0)],
            "nook": [("nook", NOTHING, 50), ("hall", NOTHING, 50)],
        }
    )
    assert player_in(model, "dyna-q+mcts", search={"simulations": 4})("hall") == "go south"
    assert model.asked.count("nook") == 2


def test_a_gamble_forfeits_what_would_follow_it():
    model = Corridor(
        {
            "hall": [("attic", (0, 0, 0.25, 0), 0), ("hall", LOSS, 0)],
            "attic": [("attic", WIN, 0), ("attic", LOSS, 0)],
        }
    )
    config = Config.resolve({"search": {"discount": 0.5}})
    lookahead = Lookahead(model, config.search, config.incentives, use_q=True)
    (values,) = lookahead.values({0: model.at("hall")}, {0: Habits(at=0)})
    assert values[0] == pytest.approx(-0.25 + 0.75 * 0.5 * 2)


def test_habits_see_through_new_beliefs_until_something_is_gained():
    habits, hall = Habits(at=0), Corridor(MISLEADING).at("hall")

    def tidied(number, outcome=NOTHING):
        edges = np.vstack([hall.edges, [[1, 1, number]]])
        return replace(hall, edges=edges, outcomes=np.array([outcome, NOTHING]))

    for number, outcome in enumerate([NOTHING, NOTHING, POINT]):
        habits.arrive(tidied(number))
        assert habits.repeats(tidied(number)).tolist() == [number, 0]
        habits.play(tidied(number, outcome), 0)
    assert habits.repeats(Corridor(MISLEADING).at("pit")).tolist() == [0, 0]
    habits.arrive(tidied(0))  # the point that was expected led to nothing new
    assert habits.repeats(tidied(9)).tolist() == [3, 0]
    habits.arrive(tidied(9))
    assert habits.repeats(tidied(9)).tolist() == [0, 0]


@pytest.mark.parametrize(("arrival", "kept"), [("stairs", True), ("attic", False)])
def test_the_subtree_is_kept_only_while_the_game_agrees(arrival, kept):
    model = Corridor(MISLEADING)
    act = player_in(model, "dyna-q+mcts", search={"simulations": 200, "max_depth": 3})
    assert act("hall") == "go south"
    model.asked.clear()
    act(arrival)
    assert (arrival not in model.asked[:1]) == kept


def test_an_unknown_planner_is_refused():
    with pytest.raises(OotdError, match="no planner 'alphazero'"):
        player_in(Corridor(MISLEADING), "alphazero")


def test_detours_favour_what_is_new_and_avoid_what_the_model_expects_to_lose():
    # Each command names object 1, and a fact about that object is an edge to object 0.
    commands, facts = np.array([[1, 1, 0], [1, 2, 0]]), np.array([[1, 0, 0]])
    belief = replace(Corridor(MISLEADING).at("hall"), slots=np.arange(2), commands=commands)
    belief, experience = replace(belief, edges=facts), Experience()

    def share_of_second(belief, experience):
        detours = Detours(np.random.default_rng(0), 1.0, experience)
        return np.mean([detours(belief) for _ in range(300)])

    def wear_out(command, edges):
        for _ in range(200):
            experience.add(belief.slots, edges, command, eventful=True)

    wear_out(commands[0], facts)
    wear_out(commands[0], facts)
    wear_out(commands[1], facts + np.array([0, 1, 0]))
    assert share_of_second(belief, None) == pytest.approx(0.5, abs=0.1)
    assert share_of_second(belief, experience) > 0.95
    wear_out(commands[1], facts)
    assert share_of_second(belief, experience) == pytest.approx(0.5, abs=0.1)
    assert share_of_second(replace(belief, outcomes=np.array([NOTHING, LOSS])), experience) < 0.05
