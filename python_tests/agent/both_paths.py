"""The main network's results and gradients in Torch, beside those of its native form."""

from dataclasses import replace

import cottage
import numpy as np
import pytest
import torch
from torch.nn import functional

from ootd.text.commands import PLACEHOLDERS
from ootd.text.lexicon import Lexicon
from ootd.text.reader import Observation
from ootd.text.rules import IT, Rules
from ootd.text.schema import ANY
from ootd.text.vocabulary import NO_TRIPLES
from ootd.world.batch import place
from ootd.world.grammar import Grammar
from ootd.world.inputs import ObservationBatch
from ootd.world.native_parts import native_part
from ootd.world.native_switch import IS_TESTED_SOURCE
from ootd.world.notes import after_step
from ootd.world.pairs import WINDOW
from ootd.world.tagger import NAME
from ootd.world.transfer import HOST

VALUES, GRADIENTS = 2e-5, 1e-3  # relative errors
LENGTHS = 300, 70, 9, 1  # of the made-up texts
THINGS, EDGES = 9, 40
needs_the_native_path = pytest.mark.skipif(
    not IS_TESTED_SOURCE,
    reason="the network has been edited: the test of its digest fails, and says what to do",
)


def shaken(preset="smoke", **model):
    """No weight is left at the 0 or the 1 that it starts from."""
    network, _ = cottage.untrained(preset, model=model)
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.05 * torch.randn_like(weight)
        network.heads.commands.query[1].bias[-1] += 2  # so that it expects commands
    return network


def differences(network, steps):
    """The names of what the two forms disagree on. It does not ask the network's switch."""
    parts = network.dynamics, network.heads, network.tagger
    learning = {name: w for name, w in network.named_parameters() if w.requires_grad}
    both = []
    for form in (parts, map(native_part, parts)):
        with torch.set_grad_enabled(bool(learning)):
            results = _results(steps, *form)
        both.append(results | _gradients(results, learning))
    in_torch, native = both
    slack = dict.fromkeys(in_torch, VALUES) | dict.fromkeys(learning, GRADIENTS)
    if odd := in_torch.keys() ^ native.keys():
        return sorted(odd)
    return [name for name in in_torch if _differ(in_torch[name], native[name], slack[name])]


def _differ(ours, theirs, slack):
    if not ours.is_floating_point():  # one logit may be at its threshold
        return len({*map(tuple, ours.tolist())} ^ {*map(tuple, theirs.tolist())}) > 1
    return ours.shape != theirs.shape or not (ours - theirs).norm() <= slack * ours.norm() + 1e-6


def _results(steps, dynamics, heads, tagger):
    graphs, grammar, listed = steps.graphs, steps.grammar, steps.candidates
    prior, posterior = dynamics.distributions(steps, torch.Generator().manual_seed(0))
    results = {}
    for name, (*gaussian, added) in {"prior": prior, "posterior": posterior}.items():
        results[f"the {name}"] = torch.cat(gaussian)
        if added:
            results |= {f"the {name}'s added {part}": v for part, v in added._asdict().items()}
    states = _random_like(prior.mean)
    reading = heads.read(graphs, states, grammar)
    results["Q"], results["the outcomes"] = heads.predict(reading, listed)
    results["the commands' loss"] = heads.commands_loss(reading, listed)
    words = torch.where(steps.texts.mentions < 0, steps.texts.words, NAME).numpy()
    texts = [words[span] for span in steps.texts.rows.slices()]
    results["the tags"] = torch.cat(tagger(texts, grammar), 1)
    with torch.no_grad():
        results["the scores"] = torch.column_stack(heads.score(reading, listed))
        imagined, observed = (
            dynamics.imagine(steps.before()),
            dynamics.observe(steps.before(), steps),
        )
        for name, (after, decoded) in {"imagined": imagined, "observed": observed}.items():
            results |= {f"the {name} states": after, f"the {name} facts": decoded.edges}
        expected = heads.forecast(graphs, states, grammar)
        results["the commands"] = expected.commands
        results["the commands' best chances"] = functional.pad(expected.chances, (0, 50)).topk(50)[
            0
        ]
        for is_listed in (False, True):
            forecast = heads.forecast(graphs, states, grammar, listed, is_listed)
            for name in ("commands", "outcomes", "values", "chances"):
                results[f"the {name} in play, listed={is_listed}"] = getattr(forecast, name)
    return results


def _gradients(results, weights):
    outputs = [result for result in results.values() if result.requires_grad]
    if not outputs:
        return {}
    total = torch.stack([(output * _random_like(output)).sum() for output in outputs]).sum()
    gradients = torch.autograd.grad(total, [*weights.values()], materialize_grads=True)
    return dict(zip(weights, gradients, strict=True))


def _random_like(values):
    return torch.from_numpy(np.random.default_rng(0).standard_normal(values.shape, np.float32))


def with_notes(batch):
    """The steps of a `Batch`, with the notes that each has left."""
    graphs = batch.steps.graphs
    notes = place([transition.notes for transition in batch.transitions], graphs.rows)
    return replace(batch.steps, graphs=replace(graphs, notes=notes))


def made_up_steps(vocabulary, numbers=5, arity=4):
    """Random ones, with goals, counts, rules, notes, quotes and every form of command.

    The longest text has a sentence with more mentions than the pairs' window, among others. The
    shortest has no pair. The last template is not among the trained ones.
    """
    random = np.random.default_rng(0)
    grammar, words = _made_up_grammar(vocabulary, numbers, arity)
    count, forms = grammar.constants + THINGS, len(grammar.arity)
    things = np.arange(grammar.constants, count)
    nameable = np.concatenate([1 + np.arange(numbers), things])

    def commands(size):
        chosen = random.integers(forms, size=size)
        objects = random.choice(nameable, (size, arity))
        objects[:, 0] = random.choice(things[:3], size)  # so that many begin alike
        objects[::9, -1] = grammar.constants - 1  # a state, which is never expected
        objects *= np.arange(arity) < grammar.arity.numpy()[chosen, None]
        return np.insert(objects, 1, chosen, 1)

    def facts():
        ends = random.choice(np.concatenate([np.arange(count), nameable, [0] * 4]), (EDGES, 2))
        edges = np.insert(ends, 1, random.integers(grammar.relations, size=EDGES), 1)
        around = [(things[0], relation, things[1]) for relation in range(grammar.relations)]
        return np.unique([*edges, *around], axis=0)

    def step(number, length):
        mentions = np.where(random.random(length) < 0.4, random.choice(nameable, length), -1)
        text = random.choice(np.setdiff1d(np.arange(words), grammar.stops), length)
        is_stop = random.random(length) < 0.2
        if length == max(LENGTHS):
            is_stop[20:260] = False
            assert (mentions[20:260] >= 0).sum() > WINDOW + 2
        text[is_stop] = random.choice(grammar.stops, is_stop.sum())
        listed = np.unique(commands(EDGES), axis=0)
        action = listed[listed[:, 1] == (-2 - number) % forms][0]
        names = tuple(map(str, range(count)))
        told = Observation(names, count - number, (), action, text, mentions, listed, listed[:, 0])
        edges, notes = facts(), NO_TRIPLES
        for before in (edges, facts()):  # a command that was idle, and one that was not
            earlier = told._replace(action=commands(1)[0], quoted=commands(4))
            notes = after_step(notes, earlier, before, edges)
        slots = random.integers(len(vocabulary.identities) + 1, size=count)
        return told, slots, edges, notes

    observations, slots, edges, notes = zip(*map(step, range(len(LENGTHS)), LENGTHS), strict=True)
    steps = ObservationBatch.collate(observations, slots, edges, grammar)
    return replace(steps, graphs=replace(steps.graphs, notes=place(notes, steps.graphs.rows)))


def _made_up_grammar(vocabulary, numbers, arity):
    """With how many words there are."""
    schema = vocabulary.schema
    first, second, third = schema.fact_relations[:3]
    schema = replace(
        schema,
        constants=(schema.constants[0], *map(str, range(numbers)), *schema.constants[1:]),
        count_relations=(third, first) if numbers else (),
    )
    one_place, other_place = (IT, first, ANY), (IT, second, ANY)
    vocabulary = replace(
        vocabulary.including("wait .", []),
        schema=schema,
        lexicon=Lexicon(vocabulary.lexicon.names, arity=arity, counts=numbers),
        templates=(("wait",), *(PLACEHOLDERS[:places] for places in range(arity + 1))),
        rules=Rules(((one_place, one_place), (one_place, other_place))),
    )
    return Grammar.of(vocabulary, (("wait", *PLACEHOLDERS[:2]),), HOST), len(vocabulary.words)
