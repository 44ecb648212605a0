"""Routes to a gain, and the planner that follows them when another is stuck."""

import numpy as np
import pytest
from ootd.planning.legs import Query
from ootd.planning.objectives import Points
from ootd.planning.pursuit import Pursuit
from ootd.planning.routes import find_routes
from ootd.planning.setbacks import Setbacks
from scripted import Workshop
from short_runs import transcript

import ootd
from ootd.agents.player import Player
from ootd.experiments.presets import resolve
from ootd.settings.playing import GoalSettings, Incentives, RescueSettings

pytestmark = pytest.mark.slow
POINTS = Points(Incentives())


class Pacing:
    """A planner that only ever walks up and down."""

    def values(self, games):
        return [
            np.array([c.startswith("go") for c in own.belief.commands]) for own in games.values()
        ]

    def move(self, seat, choice):
        pass


def rescued(run, **settings):
    world = ootd.load_world(run)
    planner = Pursuit(Pacing(), world, POINTS, RescueSettings(**settings), GoalSettings())
    return ootd.Agent(Player(world, planner))


@pytest.fixture
def far_from_a_point(scripted_run):
    """The model, a belief in which all is known, and the thing that lies in the other room."""
    world, env = ootd.load_world(scripted_run), Workshop("test")
    text, info = env.reset(seed=0)
    belief = world.begin(text, info["admissible_commands"])
    for command in ("read note", "go north", "open chest", "go south"):
        text, *_, info = env.step(command)
        belief = world.observe(belief, command, text, info["admissible_commands"])
    return world, belief, env.thing


def test_a_route_is_the_shortest_way_to_a_step_that_pays(far_from_a_point):
    world, belief, thing = far_from_a_point
    (route,) = find_routes(world, [Query(belief, POINTS, Setbacks())], budget=100)
    assert [leg.command for leg in route] == ["go north", f"take {thing} from chest"]
    assert route[0].belief is belief


def test_there_is_no_route_past_a_command_that_keeps_failing_or_beyond_the_budget(far_from_a_point):
    world, belief, _ = far_from_a_point
    query = Query(belief, POINTS, Setbacks())
    assert find_routes(world, [query], budget=0) == [None]
    for _ in range(2):
        ((first, _),) = find_routes(world, [query], budget=100)
        query.setbacks.note(*first, after=belief)
    assert find_routes(world, [query], budget=100) == [None]


@pytest.mark.parametrize("seed", range(3))
def test_a_planner_that_gets_nowhere_is_led_to_a_win(scripted_run, seed):
    played, score = transcript(rescued(scripted_run, after=3), seed, moves=40)
    assert played[:3] == ["go north", "go south", "go north"]
    assert score == 100
    assert transcript(rescued(scripted_run, after=50), seed, moves=40)[1] == 0


def test_it_is_refused_for_a_model_with_no_facts():
    with pytest.raises(ootd.OotdError, match="rescue searches over facts"):
        resolve({"objective": "ss", "rescue": {"after": 3}})
