"""An agent that takes over a followed game, and one that plays a batch."""

import copy

import pytest
from bedroom import BED, DESK, MOVE, OPENING, SHELF, TAKE, after

import ootd
from ootd.planning import policy


@pytest.fixture(scope="module")
def loaded():
    return ootd.load("household")


@pytest.fixture
def agent(loaded):
    return copy.copy(loaded)


@pytest.mark.parametrize("text", [None, "", TAKE[1]])
def test_it_goes_on_from_a_belief_with_or_without_its_last_text(agent, text):
    belief = after(ootd.load_world("household"), DESK, TAKE)
    agent.reset(belief=belief)
    assert (agent.act(text), agent.belief) == (SHELF[0], belief)
    assert agent.act(SHELF[1]) == MOVE[0]


def test_it_may_first_hear_one_more_step(agent):
    agent.reset(belief=after(agent.world, DESK))
    with pytest.raises(ootd.OotdError, match="not the last text of the belief"):
        agent.act(TAKE[1])
    assert agent.act(TAKE[1], played=TAKE[0]) == SHELF[0]


def test_it_keeps_to_candidates_that_the_belief_never_heard(agent):
    for commands, best in [(["look", "Go To Shelf 1", "jump"], 1), (["jump", BED[0]], 1)]:
        agent.reset(belief=after(agent.world, DESK, TAKE))
        assert agent.act(None, commands) == commands[best]
    assert agent.act(None, ["inventory"]) == "inventory"


def test_it_pursues_a_goal_about_the_things_of_the_belief(agent):
    agent.reset(belief=after(agent.world, DESK, BED), goal="desklamp 1 is used")
    assert agent.act() == DESK[0]


def test_it_plans_only_when_it_is_asked_for_a_command(agent, monkeypatch):
    searches, search = [], policy.find_plans
    monkeypatch.setattr(policy, "find_plans", lambda *given: searches.append(1) or search(*given))
    agent.reset(belief=after(agent.world, DESK, BED, DESK, TAKE))
    assert not searches
    assert agent.act() == agent.act() and len(searches) == 1


def test_a_belief_of_another_model_is_refused_and_the_game_goes_on(agent):
    first = agent.act(OPENING)
    with pytest.raises(ootd.OotdError, match="another model"):
        agent.reset(belief=ootd.load_world("cooking").begin("-= Kitchen =- You see a knife."))
    assert agent.act() == first


def test_a_batch_plays_each_game_as_it_would_be_played_alone(agent, loaded):
    scripts = [[DESK, TAKE, SHELF], [BED, DESK, TAKE]]
    together = [agent.act((OPENING, OPENING))]
    for steps in zip(*scripts, strict=True):
        together.append(agent.act([text for _, text in steps], played=[c for c, _ in steps]))
    for commands, script, belief in zip(
        zip(*together, strict=True), scripts, agent.beliefs, strict=True
    ):
        alone = copy.copy(loaded)
        chosen = [alone.act(OPENING), *(alone.act(text, played=c) for c, text in script)]
        assert ([*commands], belief.facts) == (chosen, alone.belief.facts)


def test_a_game_of_a_batch_with_no_new_text_stays_as_it_is(agent):
    agent.reset(belief=[after(agent.world, DESK), after(agent.world, DESK, TAKE)])
    assert agent.act() == [TAKE[0], SHELF[0]]
    assert agent.act([TAKE[1], None], [[BED[0], SHELF[0]], []]) == [SHELF[0], SHELF[0]]


def test_a_batch_keeps_its_size_until_reset_and_a_bad_one_changes_no_game(agent):
    agent.act([OPENING] * 2)
    before = agent.beliefs
    for texts, message in [
        ([BED[1]] * 3, "a batch of 2"),
        (BED[1], "a batch of 2"),
        ([BED[1], 7], "int"),
    ]:
        with pytest.raises(ootd.OotdError, match=message):
            agent.act(texts)
    assert agent.beliefs == before
    agent.reset(goal="player at bed 1")
    assert agent.act([OPENING] * 3) == [BED[0]] * 3
