"""The schemas of networks that are given fewer labels than a game has."""

from collections.abc import Iterable
from dataclasses import replace

from ootd.text.schema import PLAYER, Schema


def without_goals(schema: Schema) -> Schema:
    """For a model that has no goal labels."""
    return replace(schema, relations=schema.fact_relations, goal_relations=(), goal_forms=())


def without_facts(schema: Schema, goal_states: Iterable[str]) -> Schema:
    """For a model that keeps no facts: the directions, and what a goal's triples need."""
    ways = (schema.relations[index] for index in schema.directions.values())
    states = sorted({*goal_states} & {*schema.constants}, key=schema.constants.index)
    relations = (schema.place, *ways, *schema.goal_relations)
    return replace(schema, relations=relations, constants=(PLAYER, *states))
