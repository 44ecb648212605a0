"""What a memory graph may say."""

from dataclasses import dataclass

Triple = tuple[str, str, str]
"""Subject, relation, object: ("carrot", "in", "fridge")."""
Graph = frozenset[Triple]

PLAYER = "player"
AT = "at"


@dataclass(frozen=True)
class Schema:
    """The relations and fixed nodes of one family of games."""

    relations: tuple[str, ...]
    """Includes `AT`. A relation `WORD_of` makes a command with WORD name what lies that way."""
    constants: tuple[str, ...]
    """Nodes that every graph has, `PLAYER` first. They are never looked for in text."""
    goal_relations: tuple[str, ...]
    """The triples with these relations are the goal (A.3)."""

    @property
    def directions(self) -> dict[str, int]:
        """Each WORD, with the index of the relation `WORD_of`."""
        return {
            relation.removesuffix("_of"): index
            for index, relation in enumerate(self.relations)
            if relation.endswith("_of") and relation not in self.goal_relations
        }
