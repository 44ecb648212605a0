"""What is worked out of a world from the steps of its games."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from blocksworld import BLOCKS, Blocksworld
from courier import Courier
from crafting import Crafting
from engine_room import EngineRoom
from scripted import ROOMS, THINGS, Workshop
from surveyed import USERS_WORLD, domain_of

from ootd.agents.table import new_network
from ootd.agents.world_model import WorldModel
from ootd.experiments import growth, learners
from ootd.experiments.presets import resolve
from ootd.progress import Reporter
from ootd.store.run_folder import Weights
from ootd.text.mining import CommandMine
from ootd.world.whereabouts import Whereabouts


def test_states_names_and_fixtures_are_told_apart():
    domain = domain_of(Workshop)
    states = {"exit", "open", "closed", "held", "polished", "painted"}
    assert {*domain.schema.constants} == {"player", *states}
    assert domain.lexicon == {*THINGS, *ROOMS, "note", "chest"}
    assert domain.varying == {*THINGS, *ROOMS}
    assert domain.schema.goal_relations == ("asked: is",)


def test_a_state_after_another_relation_than_is_is_still_a_state():
    def renamed(step):
        graph = frozenset((s, "looks" if r == "is" else r, t) for s, r, t in step.graph)
        return replace(step, graph=graph, goal=frozenset())

    domain = domain_of(Workshop, change=renamed)
    assert {"open", "held", "polished", "painted"} <= {*domain.schema.constants}
    assert not {*ROOMS} & {*domain.schema.constants}


def test_the_players_place_may_have_any_relation_or_none():
    assert domain_of(Courier).schema.place == "in"
    assert domain_of(EngineRoom).schema.place_index == -1


def test_counts_and_the_longest_command_are_found():
    crafting, blocks = domain_of(Crafting, games=10), domain_of(Blocksworld, games=10)
    assert crafting.schema.count_relations == ("stock",)
    assert crafting.schema.numbers == tuple("0123456789")
    assert not any(name.isdecimal() for name in crafting.lexicon)
    assert crafting.arity == 8  # an item and three ingredients, each with its count
    assert (blocks.schema.numbers, blocks.arity) == ((), 2)


@pytest.mark.parametrize(("number", "counts"), [(7, ("weighs",)), (1850, ())])
def test_large_numbers_are_no_counts(number, counts):
    def weighed(step):
        return replace(step, graph=step.graph | {("note", "weighs", str(number))})

    assert domain_of(Workshop, change=weighed, games=10).schema.count_relations == counts


def test_names_that_are_used_alike_are_hidden_although_every_game_has_them():
    domain = domain_of(Blocksworld)
    assert domain.varying == {*BLOCKS[:5]}
    assert "table" in {*domain.lexicon, *domain.schema.constants}


def test_without_facts_the_names_come_from_the_commands():
    names = domain_of(EngineRoom, "ss").lexicon
    assert len(names) > 100
    assert {len(name.split()) for name in names} == {2}


def test_a_name_is_no_preposition_and_keeps_the_words_that_the_text_joins():
    mine, text = CommandMine(), " a red box , a chest of drawers , a cup in view on a mat "
    commands = [
        f"put {a} {way} {b}"
        for a in ("cup", "mat")
        for way in ("in", "on")
        for b in ("red box", "chest of drawers")
    ]
    for command in [*commands, "take cup", "take mat", "look around"]:
        mine.add(command, text)
    found = set().union(*mine.names(set(), has_facts=False).values())
    assert found == {"cup", "mat", "red box", "chest of drawers"}


@pytest.mark.parametrize("objective", ["os", "ss"])
def test_a_model_with_more_words_names_and_relations_expects_what_it_did(objective):
    config = resolve(USERS_WORLD, {"objective": objective, "model": {"hide_identity": 0.0}})
    domain, (text, info) = domain_of(Workshop, objective), Workshop().reset(seed=1)
    commands = info["admissible_commands"]
    old = learners.first_vocabulary(config, domain).including(text, commands)
    schema = replace(domain.schema, relations=("above_of", *domain.schema.relations))
    names = domain.trained | {"anvil"}
    new = learners.first_vocabulary(config, domain._replace(schema=schema, trained=names))
    before, after = new_network(config, old), new_network(config, new.following(old))
    growth.take_over(after, Weights(before.state_dict(), config, old, ""), config, Reporter())
    beliefs = [
        WorldModel(network, config.commands).begin(text, commands) for network in (before, after)
    ]
    assert len(new.words) != len(old.words)
    torch.testing.assert_close(*(belief.states for belief in beliefs))


def test_a_kind_is_expected_where_it_was_found_and_never_ruled_out():
    table = Whereabouts(5)
    for _ in range(30):
        table.note(1, np.array([3, 3]))
        table.note(2, np.array([4]))
    unseen, usual, other = table.chances(np.array([3]))[:3]
    assert 1 > usual > 0.9 > unseen > 0.1 > other > 0
