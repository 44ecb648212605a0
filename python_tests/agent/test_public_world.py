"""The world model as users hold it: beliefs, `observe` and `imagine`."""

import copy
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from scripted import Workshop
from short_runs import transcript

import ootd

STORED = Path(__file__).parent.parent / "release" / "format-1"
OPENING = "-= Kitchen =- You see a closed fridge. You see a counter. On the counter is a knife."
ADMISSIBLE = ["examine fridge", "Open  Fridge", "take knife from counter"]


@pytest.fixture(scope="module")
def world(scripted_run):
    return ootd.load_world(scripted_run)


@pytest.fixture(scope="module")
def cooking():
    return ootd.load_world("cooking")


def walk(world, seed=0, moves=3):
    """The game and the belief after the first moves of its walkthrough, with the last `info`."""
    env = Workshop("unseen")
    text, info = env.reset(seed=seed)
    belief = world.begin(text, info["admissible_commands"])
    for command in env.walkthrough()[:moves]:
        text, *_, info = env.step(command)
        belief = world.observe(belief, command, text, info["admissible_commands"])
    return env, belief, info


@pytest.mark.parametrize("moves", range(5))
def test_a_belief_has_the_true_facts_goal_and_commands(world, moves):
    _, belief, info = walk(world, moves=moves)
    assert belief.facts == {*info["facts"]}
    assert belief.goal == {*info["goal"]}
    assert {*belief.commands} == {*info["admissible_commands"]}
    assert belief.states.shape[0] == len(belief.objects)


def test_imagining_goes_on_for_steps_and_branches(world):
    env, belief, _ = walk(world)
    taken = world.imagine(belief, f"take {env.thing} from chest")
    assert (round(taken.reward), round(taken.reveals)) == (1, 0)
    assert (env.thing, "in", "player") in taken.belief.facts
    assert (env.thing, "in", "chest") in belief.facts
    assert f"drop {env.thing}" in taken.belief.commands
    wrong = "paint" if env.verb == "polish" else "polish"
    good, bad = (world.imagine(taken.belief, f"{verb} {env.thing}") for verb in (env.verb, wrong))
    assert good.won > 0.5 > bad.won
    assert bad.lost > 0.5 > good.lost
    assert belief.goal <= good.belief.facts


def test_a_command_that_is_not_offered_is_imagined_as_typed_in_any_case(cooking):
    belief = cooking.begin(OPENING, ["open fridge"])
    step = cooking.imagine(belief, "  TAKE Knife from  counter ")
    assert ("knife", "in", "player") in step.belief.facts
    assert step.belief == cooking.imagine(belief, "take knife from counter").belief
    assert step.lost < 0.5


@pytest.mark.parametrize("command", ["jump", "xyzzy", "", "take carrot", "{0}", "\x00\ud800"])
def test_a_command_that_it_cannot_judge_keeps_the_belief_and_is_unknowable(cooking, command):
    belief = cooking.begin(OPENING, ADMISSIBLE)
    step = cooking.imagine(belief, command)
    assert (step.belief, step.reward, step.won, step.lost, step.reveals) == (belief, 0, 0, 0, 1)


def test_the_games_spelling_of_a_command_is_kept(cooking):
    assert sorted(cooking.begin(OPENING, ADMISSIBLE).commands) == ADMISSIBLE[1:]


def test_names_last_for_one_game(cooking):
    name = "banana and carrot"  # which no tagger would take for one
    text, admissible = OPENING.replace("knife", name), [f"take {name} from counter"]
    named = cooking.begin(text, admissible, names=[name.title()])
    assert (name, "on", "counter") in named.facts
    assert cooking.begin([text], [admissible], np.array([[name, "mango"]]))[0].facts == named.facts
    plain = cooking.begin(text)
    assert name not in plain.objects
    assert name in cooking.observe(plain, "look", text, names=[name]).objects


def test_a_game_that_is_over_may_offer_nothing(cooking):
    over = cooking.observe(
        cooking.begin(OPENING, ADMISSIBLE), "open fridge", "*** You lost! ***", []
    )
    assert over.commands == ()
    assert pickle.loads(pickle.dumps(over)) == over
    assert cooking.imagine(over, "close fridge").lost >= 0


def test_a_batch_gives_what_a_loop_gives_in_its_order(cooking):
    """The second game has a template of its own, and so is run apart from the others."""
    admissible = [ADMISSIBLE, [*ADMISSIBLE, "juggle knife"], ADMISSIBLE[:2], ADMISSIBLE]
    commands = ["open fridge", "juggle knife", "xyzzy", "take knife from counter"]
    texts = ["You open the fridge, revealing a carrot.", "Whee.", "What?", "You take the knife."]
    beliefs = cooking.begin([OPENING] * 4, admissible)
    steps = cooking.imagine(beliefs, commands)
    after = cooking.observe(beliefs, commands, texts, admissible)
    for n, command in enumerate(commands):
        belief = cooking.begin(OPENING, admissible[n])
        step = cooking.imagine(belief, command)
        observed = cooking.observe(belief, command, texts[n], admissible[n])
        for one, many in [
            (belief, beliefs),
            (observed, after),
            (step.belief, [s.belief for s in steps]),
        ]:
            assert (one.facts, one.commands) == (many[n].facts, many[n].commands)
            torch.testing.assert_close(one.states, many[n].states, rtol=1e-3, atol=1e-3)
        assert step.reveals == pytest.approx(steps[n].reveals, abs=1e-3)
    assert cooking.imagine([], []) == cooking.begin([], []) == []


@pytest.mark.parametrize(
    ("ask", "heads"),
    [
        (lambda step: (step.belief.facts, step.belief.goal, step.belief.states), []),
        (lambda step: step.belief.commands, ["forecast"]),
        (lambda step: (step.works, step.reward, step.won, step.lost, step.reveals), []),
    ],
    ids=["facts", "commands", "outcome"],
)
def test_the_heads_gate_a_batch_once_and_run_again_only_when_asked(
    cooking, monkeypatch, ask, heads
):
    network = cooking._network
    ran, kind = [], type(network.fast(network.heads))

    def noted(*arguments, method=kind.forecast):
        ran.append("forecast")
        return method(*arguments)

    monkeypatch.setattr(kind, "forecast", noted)
    belief = cooking.begin(OPENING, ADMISSIBLE)
    assert not ran
    steps = cooking.imagine([belief] * 2, belief.commands)
    assert ran == ["forecast"]
    for step in steps * 2:
        ask(step)
    assert ran[1:] == heads


def test_a_belief_is_a_value(world):
    (_, belief, _), (_, same, _), (_, earlier, _) = walk(world), walk(world), walk(world, moves=2)
    assert belief == same == copy.deepcopy(belief) == copy.copy(belief)
    assert len({belief, same, earlier, pickle.loads(pickle.dumps(belief))}) == 2
    assert belief != belief.facts
    for name in ("facts", "commands", "goal", "states", "mine"):
        with pytest.raises(AttributeError):
            setattr(belief, name, None)
    belief.states.zero_()
    assert belief == same


def test_beliefs_with_the_same_facts_and_other_states_differ(world):
    env, belief, info = walk(world, moves=1)
    again = world.observe(
        belief, "read note", env.step("read note")[0], info["admissible_commands"]
    )
    assert again.facts == belief.facts
    assert again != belief


def test_a_users_head_can_train_on_the_states(world):
    states = walk(world)[1].states
    head = torch.nn.Linear(states.shape[1], 1)
    head(states).sum().backward()
    assert head.weight.grad.any()


def test_use_never_changes_a_model(cooking):
    def observed():
        return cooking.begin(OPENING, [*ADMISSIBLE, "juggle knife"])

    first, weights = observed(), copy.deepcopy(cooking._network.state_dict())
    vocabulary = cooking._network.vocabulary.to_json()
    other = cooking.begin("A zorp!", ["frob zorp", "twiddle the knife"], names=["zorp"])
    assert cooking.imagine(other, "frob zorp").belief.commands is not None
    assert observed() == first
    assert cooking._network.vocabulary.to_json() == vocabulary
    torch.testing.assert_close(cooking._network.state_dict(), weights, rtol=0, atol=0)


def test_eight_threads_play_eight_games_on_one_model_as_they_do_in_turn(scripted_run):
    agent = ootd.load(scripted_run)

    def play(seed):
        """Each game has commands of its own, which no other may hear of."""
        twin, env, draw = copy.copy(agent), Workshop("test"), random.Random(seed)
        assert twin.world is agent.world
        (text, info), command, seen = env.reset(seed=seed), None, []
        for _ in range(8):
            chosen = twin.act(text, [*info["admissible_commands"], "hum " * (seed + 1)], command)
            seen += [chosen, twin.belief]
            command = draw.choice([chosen, *info["admissible_commands"]])
            text, *_, info = env.step(command)
        return seen

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8, initializer=torch.set_num_threads, initargs=[1]) as threads:
            together = list(threads.map(play, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert together == list(map(play, range(8)))


def test_pickled_beliefs_go_on_the_same_in_a_process_that_imports_only_what_play_needs(
    scripted_run, tmp_path
):
    program = """if True:
        import pickle, sys, torch, ootd
        torch.set_num_threads(1)
        def go_on(run, belief):
            world = ootd.load_world(run)
            after = world.observe(belief, "open fridge", "You see a carrot.", ["take carrot"])
            step = world.imagine(after, "take carrot")
            return after, step.belief, step.belief.commands, step.reward, belief.commands
    """
    ending = """
        def imported(*words):
            ours = [name for name in sys.modules if name.startswith(("ootd", "textworld"))]
            return [name for name in ours if any(word in name for word in words)]
        ootd.load(sys.argv[2]).act("You see a note.", ["read note"])
        assert not imported("paper")
        with open(sys.argv[1], "rb") as file:
            results = [go_on(*given) for given in pickle.load(file)]
        assert not imported("learning", "baselines", "textworld", "experiments")
        sys.stdout.buffer.write(pickle.dumps(results))
    """
    given = []
    for run in (scripted_run, "cooking", STORED / "ss", STORED / "paper"):
        world = ootd.load_world(run)
        belief = world.begin(OPENING, [*ADMISSIBLE, "juggle the durian"], names=["durian"])
        given += [(run, belief), (run, world.imagine(belief, ADMISSIBLE[2]).belief)]
    (tmp_path / "beliefs").write_bytes(pickle.dumps(given))
    command = [sys.executable, "-c", program + ending, tmp_path / "beliefs", scripted_run]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    exec(program, here := {})
    assert pickle.loads(done.stdout) == [here["go_on"](*arguments) for arguments in given]


def test_a_pickled_belief_holds_neither_the_weights_nor_its_batch(cooking):
    assert len(pickle.dumps(cooking.begin([OPENING] * 100, [ADMISSIBLE] * 100)[0])) < 100_000


def test_an_imagined_step_is_pickled_with_its_numbers(cooking):
    step = cooking.imagine(cooking.begin(OPENING, ADMISSIBLE), "open fridge")
    copied = pickle.loads(pickle.dumps(step))
    assert (copied.belief, copied.reveals, repr(copied)) == (step.belief, step.reveals, repr(step))
    assert step.reveals > 0.5


def test_a_belief_is_drawn_with_its_names_as_text(cooking):
    name = "<b>&knife"
    belief = cooking.begin(OPENING.replace("knife", name), [f"take {name} from counter"], [name])
    drawn = {element.text for element in ElementTree.fromstring(belief._repr_svg_()).iter()}
    assert {name, "counter", "on", "fridge", "is closed", "player"} <= drawn


def test_a_self_supervised_model_says_that_it_has_no_facts():
    belief = ootd.load_world(STORED / "ss").begin(OPENING, ADMISSIBLE)
    with pytest.raises(ootd.OotdError, match="self-supervised model has no facts"):
        belief.facts  # noqa: B018
    assert isinstance(belief.goal, frozenset)


def test_a_baseline_says_that_it_has_no_world_model():
    agent = ootd.load(STORED / "drqn")
    assert agent.act(OPENING, ADMISSIBLE) in agent.belief.commands
    for ask in [
        lambda: ootd.load_world(STORED / "drqn"),
        lambda: agent.world,
        lambda: agent.belief.facts,
        lambda: agent.belief.goal,
        lambda: agent.belief.states,
    ]:
        with pytest.raises(ootd.OotdError, match=r"model-free|no world model"):
            ask()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda w, b: w.imagine(b, 3), "command must be a string, not int"),
        (
            lambda w, b: w.imagine(b, ["go", "north"]),
            "not list. For a batch, pass a list of beliefs",
        ),
        (lambda w, b: w.imagine(b, "x" * 1001), "1,001 characters in a command"),
        (lambda w, b: w.imagine(b.facts, "look"), "must be a Belief, not frozenset"),
        (lambda w, b: w.imagine(w.imagine(b, "look"), "look"), "take the .belief"),
        (lambda w, b: w.imagine([b, b], "look"), "command must be a list of 2, not one str"),
        (lambda w, b: w.imagine([b, b], ["look"]), "must have 2 items, not 1"),
        (lambda w, b: w.observe(b, None, "", ADMISSIBLE), "command must be a string, not NoneType"),
        (lambda w, b: w.observe(b, "look", b"text", ADMISSIBLE), "as a string, not bytes"),
        (
            lambda w, b: w.observe(b, "look", "x" * 100_001, ADMISSIBLE),
            "100,001 characters of text",
        ),
        (lambda w, b: w.observe(b, "look", "", "look"), "a list of strings, not one str"),
        (lambda w, b: w.observe(b, "look", "", [1]), "only strings, not int"),
        (lambda w, b: w.begin(OPENING, ADMISSIBLE, "knife"), "names must be a list of strings"),
        (lambda w, b: w.begin(OPENING, ["go"] * 10_001), "10,001 candidate commands"),
        (lambda w, b: ootd.load_world(STORED / "os").imagine(b, "look"), "from another model"),
        (lambda w, b: ootd.load_world(STORED / "ss").observe(b, "a", "", []), "from another model"),
        (lambda w, b: ootd.load_world(None), "run must be a folder"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cooking, call, cause):
    with pytest.raises(ootd.OotdError, match=cause):
        call(cooking, cooking.begin(OPENING, ADMISSIBLE))


@pytest.mark.parametrize("planner", ["dyna-q", "mcts", "dyna-q+mcts"])
def test_an_agent_that_is_told_what_was_played_has_the_models_belief(scripted_run, planner):
    agent, env = ootd.load(scripted_run, planner), Workshop("test")
    (text, info), played = env.reset(seed=1), None
    belief = agent.world.begin(text, info["admissible_commands"])
    assert agent.belief is None
    for command in ["go north", "look", "Go South", "xyzzy", "read note", "go north"]:
        agent.act(text, info["admissible_commands"], played=played)
        assert agent.belief == belief
        played, (text, *_, info) = command, env.step(command.lower())
        belief = agent.world.observe(belief, played, text, info["admissible_commands"])
    assert transcript(agent, 1, 12)[1] == 100


def test_a_refused_call_leaves_an_agent_as_it_was():
    agent = ootd.load("cooking")
    with pytest.raises(ootd.OotdError, match="opening"):
        agent.act(OPENING, ADMISSIBLE, played="look")
    agent.act(OPENING, ADMISSIBLE)
    twin = copy.copy(agent)
    with pytest.raises(ootd.OotdError, match="played must be a string"):
        agent.act("Done.", ADMISSIBLE, played=0)
    assert (agent.act("Done.", ADMISSIBLE), agent.belief) == (
        twin.act("Done.", ADMISSIBLE),
        twin.belief,
    )
