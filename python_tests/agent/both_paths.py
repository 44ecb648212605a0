"""The main network's results and gradients in Torch, beside those of its native form."""

from dataclasses import replace

import cottage
import numpy as np
import pytest
import torch

from ootd.text.commands import PLACEHOLDERS
from ootd.text.reader import Observation
from ootd.world.grammar import Grammar
from ootd.world.inputs import ObservationBatch
from ootd.world.native_parts import native_part
from ootd.world.native_switch import IS_TESTED_SOURCE
from ootd.world.tagger import NAME
from ootd.world.transfer import HOST

VALUES, GRADIENTS = 2e-5, 1e-3  # relative errors
LENGTHS = 300, 70, 9  # of the made-up texts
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
        network.heads.offer_templates.bias[0] += 6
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
    return [name for name in in_torch if _differ(in_torch[name], native[name], slack[name])]


def _differ(ours, theirs, slack):
    if not ours.is_floating_point():  # one logit may be at its threshold
        return len({*map(tuple, ours.tolist())} ^ {*map(tuple, theirs.tolist())}) > 1
    return ours.shape != theirs.shape or not (ours - theirs).norm() <= slack * ours.norm() + 1e-6


def _results(steps, dynamics, heads, tagger):
    graphs, grammar, listed = steps.graphs, steps.grammar, steps.candidates
    prior, posterior = dynamics.distributions(steps, torch.Generator().manual_seed(0))
    results = {"the prior": torch.cat(prior), "the posterior": torch.cat(posterior)}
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
        results["the commands"] = heads.forecast(graphs, states, grammar).formed().commands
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


def made_up_steps(vocabulary):
    """Random ones, with goals, exits, long texts of many sentences, and every form of command."""
    schema, random = vocabulary.schema, np.random.default_rng(0)
    ways = [(way,) for way in schema.directions][:1]
    vocabulary = vocabulary.including(" ".join([".", *schema.directions]), [])
    vocabulary = replace(vocabulary, templates=(*ways, ("",), PLACEHOLDERS[:1], PLACEHOLDERS))
    grammar, forms = Grammar.of(vocabulary, (), HOST), len(vocabulary.templates)
    count = grammar.constants + THINGS
    things = np.arange(grammar.constants, count)
    marks = np.concatenate([grammar.stops, grammar.direction_stems.clamp(min=0)])

    def triples(rows, kinds):
        ends = random.choice(rows, (EDGES, 2))
        return np.insert(ends, 1, random.integers(kinds, size=EDGES), 1)

    def step(number, length):
        around = [(things[0], relation, things[1]) for relation in range(grammar.relations)]
        here = 0, max(grammar.at, 0), things[1]
        edges = [*triples(np.arange(count), grammar.relations), here, *around]
        mentions = np.where(random.random(length) < 0.2, random.choice(things, length), -1)
        words = random.integers(len(vocabulary.words), size=length)
        words = np.where(random.random(length) < 0.3, random.choice(marks, length), words)
        commands = np.unique(triples(np.append(things, 0), forms), axis=0)
        action = np.array([things[2], -number % forms, things[3]])
        told = (), count - number, (), action, words, mentions, commands, commands[:, 0]
        slots = random.integers(len(vocabulary.identities) + 1, size=count)
        return Observation(*told), slots, np.unique(edges, axis=0)

    observations, slots, edges = zip(*map(step, range(len(LENGTHS)), LENGTHS), strict=True)
    return ObservationBatch.collate(observations, slots, edges, grammar)
