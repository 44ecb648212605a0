"""Counts, the command head, pairs of mentions and notes, each with weights that are not trained."""

from dataclasses import replace
from itertools import product

import cottage
import numpy as np
import pytest
import torch
from blocksworld import Blocksworld
from crafting import Crafting
from surveyed import CONFIG, domain_of, graphs_after, replay_of, untrained

from ootd.agents.table import new_network
from ootd.agents.world_model import WorldModel
from ootd.experiments import growth
from ootd.experiments.learners import first_vocabulary
from ootd.learning.batches import Batch
from ootd.progress import Reporter
from ootd.store.run_folder import Weights
from ootd.store.state import State
from ootd.text.commands import arguments_of
from ootd.text.limits import COUNT
from ootd.text.reader import Reader
from ootd.world import notes
from ootd.world.added import summed
from ootd.world.batch import Graphs, Ragged, Texts, place, separate
from ootd.world.belief import contents
from ootd.world.counts import Counts, at_least
from ootd.world.pairs import WINDOW, PairReader
from ootd.world.reader import SentenceReader
from ootd.world.supposing import supposing
from ootd.world.transfer import HOST


@pytest.fixture(scope="module")
def workshop():
    return untrained(Crafting)


def stocked(vocabulary, values):
    """A graph for each value, in which one thing has that stock. Gives the names too."""
    names = (*vocabulary.schema.constants, "nail")
    edges = [vocabulary.edges({("nail", "stock", str(value))}, names) for value in values]
    return Graphs.collate([vocabulary.slots(names)] * len(edges), edges, HOST), names


@torch.no_grad()
@pytest.mark.parametrize("change", [-2, 0, 1, 3])
def test_a_change_is_added_exactly_to_any_count_and_stops_at_the_top(workshop, change):
    network, _ = workshop
    vocabulary, schema = network.vocabulary, network.vocabulary.schema
    values = range(len(schema.numbers))
    graphs, names = stocked(vocabulary, values)
    counts = Counts(1, 1, len(schema.relations))
    for weight in counts.parameters():
        weight.zero_()
    stock = schema.relations.index("stock")
    counts.sources[stock] = counts.targets[stock] = counts.changes[COUNT + change] = 1
    added = summed([counts(torch.zeros(len(graphs.slots), 1), graphs, network.grammar())])
    favoured = separate(added.edges[added.logits > 0], graphs.rows)
    assert values[-1] == 9
    for value, edges in zip(values, favoured, strict=True):
        expected = {("nail", "stock", str(min(value + change, 9)))} if value >= -change else set()
        assert vocabulary.graph(edges, names) == expected


def test_a_count_reaches_each_number_from_one_up_to_itself(workshop):
    network, _ = workshop
    graphs, names = stocked(network.vocabulary, [3, 0, 1])
    reached = separate(torch.from_numpy(at_least(graphs, network.grammar())), graphs.rows)
    numbers = [sorted(names[row] for row in edges[:, 2]) for edges in reached]
    assert numbers == [["1", "2", "3"], [], ["1"]]


def choices_in(network, transitions):
    graphs = graphs_after(transitions, network.vocabulary)
    return network.heads.read(graphs, None, network.grammar()).choices


@torch.no_grad()
def test_the_expected_commands_are_all_those_whose_logit_is_high_enough():
    network, episodes = untrained(Blocksworld)
    grammar, head = network.grammar(), network.heads.commands
    choices = choices_in(network, [episode[-1] for episode in episodes[:3]])
    every = []
    for rows in choices.graphs.rows.slices():
        things = range(rows.start + grammar.constants, rows.stop)
        for form, arity in enumerate(grammar.arity.tolist()):
            for first, second in product(*[things] * arity, *[[rows.start]] * (2 - arity)):
                every.append((first, form, second))
    every = np.array(sorted(every))
    logits = head.logits(choices, every).numpy()
    lower, upper = np.unique(logits)[len(np.unique(logits)) // 2 :][:2]
    passes = logits > (lower + upper) / 2
    commands, found = head.expected(choices, (lower + upper) / 2)
    assert commands.tolist() == every[passes].tolist()
    np.testing.assert_allclose(found, logits[passes], atol=1e-4)


@torch.no_grad()
def test_expected_commands_of_any_length_are_well_formed_and_have_their_logits(workshop):
    network, episodes = workshop
    grammar, head = network.grammar(), network.heads.commands
    steps = [episode[-1] for episode in episodes[:2]]
    choices, arities = choices_in(network, steps), grammar.arity.numpy()
    forms = choices.forms
    for form in np.flatnonzero(arities):
        # No logit of another form passes, as one form could crowd the others out.
        alone = torch.where(torch.arange(len(forms))[:, None] == form, forms, torch.nan)
        commands, logits = head.expected(choices._replace(forms=alone), -np.inf)
        np.testing.assert_allclose(logits, head.logits(choices, commands), atol=1e-3, rtol=1e-4)
        assert {*commands[:, 1]} == {form}
        each = separate(torch.from_numpy(commands), choices.graphs.rows)
        for step, codes in zip(steps, each, strict=True):
            names, objects = np.array(step.observation.names), arguments_of(codes)
            assert len(np.unique(codes, axis=0)) == len(codes) > 0
            assert (objects[:, arities[form] :] == 0).all()
            assert not {*names[objects[:, : arities[form]]].ravel()} & {"player", "raw"}
    assert {*arities} == {*range(9)}


def pair_logits(clauses):
    """For one sentence that says "the A is on the B ," again and again, each time of new things."""
    torch.manual_seed(0)
    reader, pairs = SentenceReader(CONFIG.model), PairReader(CONFIG.model.width, 1)
    words = torch.tensor([1, 0, 2, 3, 1, 0, 4] * clauses)
    mentions = torch.where(words == 0, (words == 0).cumsum(0) - 1, -1)
    texts = Texts(Ragged.of(torch.tensor([len(words)])), words, mentions)
    tokens = reader.context(reader.words(words, torch.arange(5)), texts.rows.neighbours)
    triples, logits = pairs(reader(tokens, texts, torch.tensor([9])), texts)
    return dict(zip(map(tuple, triples[:, ::2].tolist()), logits.tolist(), strict=True))


@torch.no_grad()
def test_a_pair_is_read_alike_anywhere_in_a_list_of_any_length():
    short, long = pair_logits(5), pair_logits(100)
    within, reverse, between = short[4, 5], short[5, 4], short[5, 6]
    assert min(abs(within - reverse), abs(within - between)) > 1e-2
    for first in range(4, 194, 2):
        found = long[first, first + 1], long[first + 1, first], long[first + 1, first + 2]
        assert found == pytest.approx((within, reverse, between), abs=1e-4)


@torch.no_grad()
def test_a_huge_sentence_has_a_bounded_number_of_pairs_for_each_mention():
    logits, mentions = pair_logits(300), 600
    assert len(logits) <= 2 * (WINDOW + 1) * mentions
    assert (0, mentions - 1) in logits


def marked(step, event, form):
    """The objects that a command of that form has left a mark on, the first ones first."""
    first = notes.LINKS + (event * notes.MAX_FORMS + form) * 2
    names, (rows, kinds, _) = step.observation.names, step.notes.T
    return [[names[row] for row in rows[kinds == kind]] for kind in (first, first + 1)]


def test_notes_tell_a_command_that_worked_from_one_that_did_nothing():
    opening, opened, taken, *_ = cottage.steps()
    replay = cottage.replay()
    idle = replace(opening, action="open cookbook", text="No.", opens=False)
    *_, last = (replay.extend({0: step})[0] for step in (opening, idle, opened, taken))
    opens, takes = last.previous.observation.action[1], last.observation.action[1]
    assert marked(last, notes.TRIED, opens) == [["fridge"], []]
    assert marked(last, notes.IDLE, opens) == [["cookbook"], []]
    assert marked(last, notes.TRIED, takes) == [["carrot"], ["fridge"]]
    assert marked(last.previous, notes.TRIED, takes) == [[], []]


def test_notes_keep_what_a_text_has_quoted(workshop):
    network, (episode, *_) = workshop
    env = Crafting("train")
    env.reset(seed=0)
    reader = Reader.of(network.vocabulary, episode[0].observation)
    quoted = {reader.spell(code) for code in episode[0].observation.quoted}
    assert quoted == {recipe.command() for recipe in env.recipes.values()}
    names, (items, kinds, parts) = episode[-1].observation.names, episode[-1].notes.T
    is_quote = (kinds > notes.QUOTED) & (kinds < notes.LINKS)
    linked = {(names[a], names[b]) for a, b in zip(items[is_quote], parts[is_quote], strict=True)}
    needs = {(item, part) for item, _, wanted in env.recipes.values() for part in wanted}
    assert {(item, part) for item, part in linked if not part.isdecimal()} == needs


def test_notes_keep_where_the_player_has_been_and_what_it_has_held():
    last, relations = cottage.transitions()[-1], cottage.SCHEMA.relations
    first = notes.LINKS + notes.marks(len(relations))[0]
    once = {
        (last.observation.names[row], relations[(kind - first) // 2])
        for row, kind, _ in last.notes
        if kind >= first
    }
    assert once == {("kitchen", "at"), ("garden", "at"), ("carrot", "in")}


def test_an_imagined_step_leaves_the_notes_of_the_real_one():
    network, _ = cottage.untrained()
    moves = [move for move in cottage.transitions()[1:] if not move.meets]
    real = graphs_after(moves, network.vocabulary)
    earlier = replace(real, notes=place([move.previous.notes for move in moves], real.rows))
    actions = place([move.observation.action[None] for move in moves], real.rows)
    assert not torch.equal(earlier.notes, real.notes)
    assert torch.equal(notes.with_tried(earlier, actions).notes, real.notes)


def test_the_heads_tell_beliefs_with_the_same_facts_apart_by_their_notes():
    network, config = cottage.untrained()
    with torch.no_grad():  # so that it expects commands
        network.heads.commands.query[-1].bias[-1] += 12
    world, opening = WorldModel(network, config.commands), cottage.steps()[0]
    start = supposing(world, world.begin(opening.text), opening.graph)
    tried = supposing(world, world.observe(start, "open fridge", "", rejected=True), opening.graph)
    assert (start.facts, start.commands) == (tried.facts, tried.commands)
    assert not np.allclose(contents(start).scores.values, contents(tried).scores.values, atol=1e-3)


def by_init(old, vocabulary):
    new = new_network(CONFIG, vocabulary)
    growth.take_over(new, Weights(old.state_dict(), CONFIG, old.vocabulary, ""), CONFIG, Reporter())
    return new


def by_growth(old, vocabulary):
    saved = State({f"model:{name}": weight for name, weight in old.state_dict().items()}, {})
    new, grown = (
        new_network(CONFIG, vocabulary),
        growth.grown(saved, old.vocabulary, vocabulary, CONFIG),
    )
    new.load_state_dict({name: grown.tensors[f"model:{name}"] for name in new.state_dict()})
    return new


@torch.no_grad()
def outputs(network, relations):
    """All that it makes of one game's steps, but for the added logits of other `relations`."""
    vocabulary, grammar = network.vocabulary, network.grammar()
    _, (steps, *_) = replay_of(Crafting, 10, vocabulary)
    slots = [vocabulary.slots(step.observation.names) for step in steps]
    batch = Batch.of_steps(steps, slots, network, 0, np.random.default_rng(0))
    is_compared = torch.tensor([name in relations for name in vocabulary.schema.relations])
    found = []
    for states in network.dynamics.distributions(batch.steps):
        found += [states.mean, states.added.logits[is_compared[states.added.edges[:, 1]]]]
    graphs = graphs_after(steps, vocabulary)
    commands = place([step.admissible for step in steps], graphs.rows)
    return [*found, *network.heads.forecast(graphs, None, grammar, commands)[:4]]


@pytest.mark.parametrize("carry", [by_init, by_growth])
def test_with_more_relations_each_weight_stays_with_its_own(workshop, carry):
    (old, _), domain = workshop, domain_of(Crafting, games=10)
    first, *others = relations = domain.schema.relations
    schema = replace(domain.schema, relations=("above", first, "near", *others))
    larger = first_vocabulary(CONFIG, domain._replace(schema=schema)).following(old.vocabulary)
    expected = outputs(old, relations)
    torch.testing.assert_close(outputs(carry(old, larger), relations), expected)
