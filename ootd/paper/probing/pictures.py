"""The t-SNE of object states (Figure 4) and the adjacency pictures (Figure 7)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ootd import ops
from ootd.paper.networks.latent import LatentDynamics
from ootd.paper.probing.traces import View
from ootd.text.schema import Graph, Schema
from ootd.world.batch import Graphs
from ootd.world.belief import contents
from ootd.world.world_network import WorldNetwork

_OBJECTS, _POINTS = 10, 60  # the most of each object
_RELATION = "is"


class Adjacency(NamedTuple):
    title: str
    names: Sequence[str]
    weights: NDArray  # [subject, object]


def states_picture(runs: Mapping[str, Sequence[View]], schema: Schema, seed: int) -> Figure:
    """Samples of each run's prior, for ten objects drawn from the thirty most often mentioned."""
    from sklearn.manifold import TSNE

    random, first = np.random.default_rng(seed), next(iter(runs.values()))
    met = Counter(
        name for view in first for name in view.before.objects if name in view.step.text.lower()
    )
    common = [name for name, _ in met.most_common() if name not in schema.constants][: 3 * _OBJECTS]
    names = sorted(map(str, random.permutation(common)[:_OBJECTS]))
    figure = Figure(figsize=(3 * len(runs) + 1.8, 3.2), layout="constrained")
    for axes, (title, views) in zip(
        figure.subplots(1, len(runs), squeeze=False)[0], runs.items(), strict=True
    ):
        groups = []
        for name in names:
            rows = [
                v.prior[v.before.objects.index(name)] for v in views if name in v.before.objects
            ]
            groups.append(random.permutation(torch.stack(rows).numpy())[:_POINTS])
        states = np.concatenate(groups)
        points = TSNE(perplexity=min(30, len(states) - 1), random_state=seed).fit_transform(states)
        for name, drawn in zip(
            names, np.split(points, np.cumsum([*map(len, groups)])), strict=False
        ):
            axes.scatter(*drawn.T, s=7, label=name)
        axes.set_title(title, parse_math=False)
        axes.set(xticks=[], yticks=[])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def true_adjacency(view: View, schema: Schema) -> Adjacency:
    names = list(dict.fromkeys([*schema.constants, *view.after.objects]))
    return _of_facts("true", names, view.step.graph or frozenset())


def _of_facts(title: str, names: Sequence[str], graph: Graph) -> Adjacency:
    weights = np.array([[(a, _RELATION, b) in graph for b in names] for a in names], float)
    return Adjacency(f"{title}: {_RELATION}", names, weights)


@torch.no_grad()
def adjacency(title: str, network: WorldNetwork, view: View) -> Adjacency:
    """Of a latent graph, whose relations have no names, the one that varies most."""
    after, before = view.after, contents(view.before).memory
    if network.settings.network == "main":  # its states alone do not decide its facts
        return _of_facts(title, after.objects, after.facts)
    previous = Graphs.collate([network.slots(after.objects)], [before.edges], network.device)
    dynamics = network.dynamics
    if not isinstance(dynamics, LatentDynamics):
        weights = ops.complex_scores(**dynamics.decoder(after.states, previous))[0].sigmoid()
        index, name = network.vocabulary.schema.relations.index(_RELATION), _RELATION
    else:
        weights = dynamics.latent_graph(after.states, previous.rows).adjacency[0]
        index = int(weights.flatten(1).var(1).argmax())
        name = f"latent {index}"
    return Adjacency(f"{title}: {name}", after.objects, weights[index].numpy())


def graphs_picture(panels: Sequence[Adjacency]) -> Figure:
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(4.6 * columns, 4.6 * rows), layout="constrained")
    for index, (title, names, weights) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, index)
        axes.imshow(weights, cmap="Blues", vmin=0, vmax=1)
        axes.set_title(title, parse_math=False)
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=5.5)
        axes.set_yticks(range(len(names)), names, fontsize=5.5)
    return figure
