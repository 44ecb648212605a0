"""Finding what always held in training, and keeping each belief to it."""

from random import Random

import numpy as np
import pytest
import torch
from blocksworld import Blocksworld
from crafting import Crafting
from scripted import Workshop
from surveyed import replay_of

from ootd.learning.rules import RuleFinder
from ootd.text.rules import IT, Rules
from ootd.text.schema import ANY, Schema
from ootd.world.batch import Graphs, separate
from ootd.world.possible import Exclusions
from ootd.world.transfer import HOST

SCHEMA = Schema(("at", "is", "likes"), ("player", "open", "closed", "red", "blue"), (), ())
PLACE, LIKES = (IT, "at", ANY), (IT, "likes", ANY)
OPEN, CLOSED, RED, BLUE = ((IT, "is", state) for state in SCHEMA.constants[1:])


def rules_of(steps, exception=frozenset()):
    """Boxes are moved, opened and shut. Each keeps one colour, and one thing that it likes."""
    random, finder, before = Random(0), RuleFinder(SCHEMA), frozenset()
    colours = {"tin": "red", "crate": "blue", "trunk": "red", "case": "blue"}
    for _ in range(steps):
        after = set()
        for box, colour in colours.items():
            after |= {(box, "is", colour), (box, "likes", "moss")}
            after.add((box, "at", random.choice(["hall", "shed", "den"])))
            after.add((box, "is", random.choice(["open", "closed"])))
        finder.add(before, frozenset(after))
        before = frozenset(after)
    finder.add(before, before | exception)
    return finder.rules()


def test_a_thing_has_one_place_and_is_open_or_closed():
    assert {(PLACE, PLACE), (CLOSED, OPEN)} <= {*rules_of(50).exclusions}


def test_what_never_met_and_never_changed_is_fixed_and_excludes_nothing():
    rules = rules_of(50)
    assert {*rules.fixed} == {RED, BLUE, LIKES}
    assert not {RED, BLUE, LIKES} & {role for pair in rules.exclusions for role in pair}
    assert not rules.broken({("tin", "is", "red"), ("tin", "is", "blue")})


def test_one_exception_ends_a_rule_and_leaves_the_others():
    exclusions = rules_of(50, {("tin", "is", "open"), ("tin", "is", "closed")}).exclusions
    assert (CLOSED, OPEN) not in exclusions
    assert (PLACE, PLACE) in exclusions


def test_a_few_steps_make_no_rule():
    rules = rules_of(3)
    assert rules.exclusions == rules.fixed == ()


def obeyed(rules, schema, edges, objects, logits):
    """The edges that stay of each graph. `logits` is `[rows, relations, rows]`, for the batch."""
    graphs = Graphs.collate([np.zeros(objects, np.int64)] * len(edges), edges, HOST)
    kept = Exclusions(rules, schema).obeyed(graphs, lambda triples: logits[triples.unbind(1)])
    return separate(kept.edges, kept.rows)


@pytest.mark.parametrize("likelier", ["hall", "shed"])
def test_of_two_places_the_likelier_stays(likelier):
    names = [*SCHEMA.constants, "tin", "hall", "shed"]
    tin, hall, shed = map(names.index, ["tin", "hall", "shed"])
    is_red = [tin, 1, names.index("red")]
    logits = torch.ones(len(names), 3, len(names))
    logits[tin, 0, names.index(likelier)] = 2
    rules = Rules(((PLACE, PLACE),), states=SCHEMA.constants)
    edges = np.array([[tin, 0, hall], [tin, 0, shed], is_red])
    (kept,) = obeyed(rules, SCHEMA, [edges], len(names), logits)
    assert kept.tolist() == [[tin, 0, names.index(likelier)], is_red]


def test_a_fact_whose_two_ends_are_one_object_may_exclude_itself():
    names = [*SCHEMA.constants, "tin"]
    tin, rules = names.index("tin"), Rules(((PLACE, (ANY, "at", IT)),), states=SCHEMA.constants)
    logits = torch.ones(len(names), 3, len(names))
    assert rules.broken({("tin", "at", "tin")})
    assert not len(obeyed(rules, SCHEMA, [np.array([[tin, 0, tin]])], len(names), logits)[0])


@pytest.mark.parametrize("kind", [Blocksworld, Crafting, Workshop])
def test_any_graph_comes_to_break_no_rule_and_loses_only_what_a_likelier_fact_excludes(kind):
    replay, _ = replay_of(kind, 20)
    replay.generalise()
    vocabulary, random = replay.vocabulary, np.random.default_rng(0)
    rules, schema = vocabulary.rules, vocabulary.schema
    names = [*schema.constants, "ant", "bee", "cow", "doe"]
    size, relations = len(names), len(schema.relations)
    edges = [np.argwhere(random.random((size, relations, size)) < 0.05) for _ in range(30)]
    logits = torch.from_numpy(random.random((30 * size, relations, 30 * size)))
    dropped = 0
    for at, kept in enumerate(obeyed(rules, schema, edges, size, logits)):
        own = logits[at * size : (at + 1) * size, :, at * size : (at + 1) * size]
        scores = {(names[a], schema.relations[r], names[b]): own[a, r, b] for a, r, b in edges[at]}
        graph = vocabulary.graph(kept, names)
        assert graph <= scores.keys()
        assert not rules.broken(graph)
        for fact in scores.keys() - graph:
            likelier = {other for other in graph if scores[other] > scores[fact]}
            assert fact in rules.broken(likelier | {fact})
            dropped += 1
    assert dropped > 10
