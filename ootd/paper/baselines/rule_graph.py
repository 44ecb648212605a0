"""KG-A2C's graph, which rules build from the text and the candidates."""

from collections.abc import Iterator, Sequence

from ootd.envs.textworld.cooking import VERBS
from ootd.envs.textworld.memory import NEEDS
from ootd.text.reader import Observation
from ootd.text.schema import AT, PLAYER, Triple
from ootd.text.vocabulary import Indices, Vocabulary

_IN = "in"
_VERBS = VERBS | {"close": "closed"}


def by_rules(vocabulary: Vocabulary, edges: Indices, observation: Observation) -> Indices:
    """The graph after one more step. A newer place of a thing replaces the older one."""
    names, templates = observation.names, vocabulary.templates + observation.extra_templates
    graph = set(vocabulary.graph(edges, names))
    tokens = [
        names[named] if named >= 0 else vocabulary.words[word]
        for word, named in zip(
            observation.words.tolist(), observation.mentions.tolist(), strict=True
        )
    ]
    last = next((room for who, relation, room in graph if (who, relation) == (PLAYER, AT)), None)
    headings = (tokens[at] for at in range(1, len(tokens)) if tokens[at - 1] == "=")
    room = next((name for name in headings if name in names), last)
    if room and last and room != last:
        ways = vocabulary.schema.directions.keys() & templates[observation.action[1]]
        graph |= {(room, f"{way}_of", last) for way in ways}

    places = {PLAYER: (AT, room)} if room else {}
    for first, template, second in observation.candidates.tolist():
        if room:
            places = {names[row]: (AT, room) for row in (first, second)} | places
        if templates[template][:1] == ("drop",):
            places[names[first]] = _IN, PLAYER
        elif "from" in templates[template] and second:
            places[names[first]] = _IN, names[second]
    graph = {edge for edge in graph if edge[0] not in places or edge[1] not in (AT, _IN)}
    graph |= {(thing, *place) for thing, place in places.items()}
    for triple in _phrases(tokens, names, vocabulary.schema.constants):
        opposite = {"open": "closed", "closed": "open"}.get(triple[2], "")
        graph = (graph - {(*triple[:2], opposite)}) | {triple}
    return vocabulary.edges(frozenset(graph), names)


def _phrases(tokens: list[str], names: Sequence[str], states: Sequence[str]) -> Iterator[Triple]:
    """In place of OpenIE: "an open door", "you close the door", or a verb as an order."""
    for at, token in enumerate(tokens):
        for place in range(max(at - 2, 0), at) if token in names and token not in states else ():
            word, done = tokens[place], tokens[place - 1 : place] == ["you"]
            if word in states:
                yield token, "is", word
            elif word in _VERBS:
                yield token, "is" if done else NEEDS, _VERBS[word]
