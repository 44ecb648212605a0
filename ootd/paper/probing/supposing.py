"""Beliefs whose facts have been swapped, to see what the dynamics make of other facts."""

from dataclasses import replace

from ootd.text.schema import Graph
from ootd.world.belief import Belief, contents


def supposing(belief: Belief, graph: Graph) -> Belief:
    """The belief with other triples. It keeps its states and its forecasts."""
    held = contents(belief)
    edges = held.reader.vocabulary.edges(graph, held.reader.names)
    return Belief(held._replace(memory=replace(held.memory, edges=edges)))
