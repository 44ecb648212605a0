"""Beliefs whose facts have been swapped, to see what the model makes of other facts."""

from dataclasses import replace

from ootd.text.schema import Graph
from ootd.world.belief import Belief
from ootd.world.memory import GraphMemory
from ootd.world.simulator import Simulator


def supposing(world: Simulator, belief: Belief, graph: Graph) -> Belief:
    """With those of the triples that it has words for, and with the commands that they call for."""
    held = world._contents(belief)
    assert isinstance(held.memory, GraphMemory)
    memory = replace(held.memory, edges=held.reader.vocabulary.edges(graph, held.reader.names))
    forecasts = world._network.forecast(memory, held.reader.extra_templates)
    supposed = held._replace(memory=memory, forecasts=forecasts, place=0, candidates=None)
    return Belief(supposed._replace(idle=frozenset(), rejected=frozenset()))
