"""Plans for a gain, which an agent follows when its values get it nowhere."""

import numpy as np
import pytest
from scripted import Workshop
from short_runs import transcript

import ootd
from ootd.agents.player import Player
from ootd.experiments.presets import resolve
from ootd.planning import costs, relaxed_plan
from ootd.planning.history import History
from ootd.planning.last_resort import last_resort
from ootd.planning.plans import find_plans
from ootd.planning.policy import Planner
from ootd.planning.targets import Target
from ootd.settings.playing import GoalSettings, Incentives
from ootd.world.belief import contents, graph_of
from ootd.world.scores import REWARD
from ootd.world.supposing import supposing

pytestmark = pytest.mark.slow
A_POINT = Target(frozenset(), 0.1, REWARD, suffices=False)


class Pacing:
    """Values by which an agent only ever walks up and down."""

    shaping = Incentives()

    def now(self, histories):
        return [np.char.startswith(history.belief.commands, "go") for history in histories]


def rescued(run, after):
    world = ootd.load_world(run)
    return ootd.Agent(Player(world, Planner(world, Pacing(), GoalSettings(), stall_limit=after)))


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


def plan_for_a_point(world, history, budget=100):
    (plan,) = find_plans(world, [(history, A_POINT)], budget, relaxed_plan)
    return plan


def test_a_plan_is_the_shortest_way_to_a_step_that_pays(far_from_a_point):
    world, belief, thing = far_from_a_point
    plan = plan_for_a_point(world, History(belief))
    assert [step.command for step in plan] == ["go north", f"take {thing} from chest"]
    assert plan[0].belief is belief


def test_there_is_no_plan_past_a_command_that_keeps_failing_or_beyond_the_budget(far_from_a_point):
    world, belief, _ = far_from_a_point
    history = History(belief)
    assert plan_for_a_point(world, history, budget=0) is None
    for _ in range(2):
        first, _ = plan_for_a_point(world, history)
        history.note_withheld(first.belief, first.choice)
    assert plan_for_a_point(world, history) is None


@pytest.mark.parametrize("seed", range(3))
def test_an_agent_that_gets_nowhere_is_led_to_a_win(scripted_run, seed):
    played, score = transcript(rescued(scripted_run, after=3), seed, moves=40)
    assert played[:3] == ["go north", "go south", "go north"]
    assert score == 100
    assert transcript(rescued(scripted_run, after=50), seed, moves=40)[1] == 0


def test_it_is_refused_for_a_model_with_no_facts():
    with pytest.raises(ootd.OotdError, match="rescue searches over facts"):
        resolve({"objective": "ss", "rescue": {"after": 3}})


def hall(commands):
    """The shipped model, in a hall with one way out, where the game lists those `commands`."""
    world = ootd.load_world("cooking")
    text = "-= Corridor =-\nYou are in a corridor. There is an exit to the east."
    return world, world.begin(text, commands)


@pytest.mark.parametrize(
    ("answer", "stalled"),
    [("-= Bedroom =-\nYou see a bed. There is an exit to the west.", 0), ("", 1)],
)
def test_a_step_that_should_reveal_something_is_progress_only_if_it_does(answer, stalled):
    world, belief = hall(["go east"])
    history = History(belief)
    assert world.imagine(belief, "go east").reveals > 0.5
    after = world.observe(belief, "go east", answer, ["go west"])
    if not answer:  # the state is new, but nothing in it is
        after = supposing(world, after, graph_of(belief) - {("exit", "east_of", "corridor")})
    history.advance(after)
    assert history.is_new
    assert history.stalled == stalled


def test_what_a_game_withheld_is_put_off_everywhere_until_it_is_offered():
    world, belief = hall(["go east"])
    bedroom = "-= Bedroom =-\nYou see a bed. There is an exit to the west."
    here = world.imagine(belief, "look").belief
    there = world.imagine(world.observe(belief, "go east", bedroom), "look").belief

    def failures(history):
        return (
            Target(frozenset(), 1).cost(there, there.commands.index("inventory"), history)
            // costs.FAILURE
        )

    history = History(belief)
    assert failures(history) == 0
    history.note_withheld(here, here.commands.index("inventory"))
    assert failures(history) == 1
    history.advance(world.observe(belief, "go east", bedroom, ["go west", "inventory"]))
    assert failures(history) == 0


def in_the_kitchen(*moves):
    """The shipped model's history, once it has read that a carrot is to be diced."""
    world = ootd.load_world("cooking")
    room = "-= Kitchen =-\nYou see a table. On the table you see a carrot, a knife and a cookbook."
    recipe = "Ingredients:\ncarrot\n\nDirections:\ndice the carrot\nprepare meal"
    history = History(world.begin(room))
    for command, answer in [("examine cookbook", recipe), *moves]:
        history.advance(world.observe(history.belief, command, answer))
    return world, history


TAKEN = [
    (f"take {it} from table", f"You take the {it} from the table.") for it in ("carrot", "knife")
]
DICED = "dice carrot with knife", "You dice the carrot."


def test_the_last_resort_is_the_step_that_the_text_asks_for_however_it_is_feared():
    world, history = in_the_kitchen(*TAKEN)
    contents(history.belief).scores.outcomes[:] = [0, 0, 0.9, 0]
    assert history.belief.commands[last_resort(world, history)] == DICED[0]


def test_once_the_goal_holds_it_is_a_safe_form_that_has_done_nothing_yet():
    world, history = in_the_kitchen(("inventory", "You are carrying nothing."), *TAKEN, DICED)
    commands, outcomes = history.belief.commands, contents(history.belief).scores.outcomes
    outcomes[:] = [0, 0, 0.9, 0]
    for command in ("inventory", "drop carrot"):
        outcomes[commands.index(command)] = 0
    assert last_resort(world, history) is None
    outcomes[commands.index("prepare meal")] = [0, 0, 0.1, 0]
    assert commands[last_resort(world, history)] == "prepare meal"


def test_a_command_that_was_tried_too_early_can_still_end_a_plan():
    world, history = in_the_kitchen(*TAKEN)
    early = world.observe(history.belief, "look", "-= Kitchen =-", ["prepare meal"])
    history.note_withheld(early, 0)
    assert history.spent(early)[0]
    history.advance(world.observe(history.belief, *DICED))
    assert [step.command for step in plan_for_a_point(world, history)] == ["prepare meal"]
