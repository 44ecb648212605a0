"""Finding names that no lexicon has, and for each the name of training whose role it has."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ootd.text.kinds import kind_of
from ootd.text.normalise import normalise
from ootd.text.reader import Reader
from ootd.text.vocabulary import UNKNOWN, Indices, indices
from ootd.world.batch import slices
from ootd.world.grammar import Grammar
from ootd.world.scores import Floats
from ootd.world.tagger import FIRST, LATER, NAME, OUTSIDE, Tagger

_MAX_NAME_TOKENS = 6
_LIKELY = 0.7  # the chance above which a text is taken to have a new name
_SURE = 0.9  # the chance above which a new name takes a known role


def find_names(
    tagger: Tagger, readers: Sequence[Reader], texts: Sequence[str], grammar: Grammar
) -> list[Reader]:
    """The readers, each told of the names in its text. Later mentions then match as words."""
    split = [r.lexicon.split(normalise(t)) or [""] for r, t in zip(readers, texts, strict=True)]
    words = [*map(_as_tagged, readers, split)]
    tags, slots = (logits.cpu().numpy() for logits in tagger(words, grammar))
    spans = slices(map(len, split))
    return [
        _with_names(reader, text, tokens, tags[span], slots[span])
        for reader, text, tokens, span in zip(readers, texts, split, spans, strict=True)
    ]


def _as_tagged(reader: Reader, tokens: Sequence[str]) -> Indices:
    """The words that the tagger reads."""
    words, lexicon = reader.vocabulary.word_index, reader.lexicon
    things = {*filter(lexicon.has_thing, {*tokens})}
    return indices([NAME if token in things else words.get(token, UNKNOWN) for token in tokens])


def _with_names(
    reader: Reader, text: str, tokens: list[str], tags: Floats, slots: Floats
) -> Reader:
    """The reader with the names and the roles that the logits `tags` and `slots` give."""
    vocabulary, likeliest = reader.vocabulary, tags.argmax(1).tolist()
    tagged = {token for token, tag in zip(tokens, likeliest, strict=True) if tag != OUTSIDE}
    tagged = {*map(kind_of, tagged)} if reader.lexicon.numbered else tagged
    known = tagged <= reader.lexicon.names and tagged - vocabulary.trained_names <= {*reader.names}
    if known and LATER not in likeliest:
        return reader
    tags, slots = (torch.from_numpy(logits).softmax(1).numpy() for logits in (tags, slots))
    tags = _as_names_go(tags, tokens) if vocabulary.loose else tags
    mentions = list(_mentions(reader.lexicon.respelt(normalise(text)), tokens, tags))
    new = [name for name, _ in mentions if name not in reader.lexicon]
    definite = {name for name, place in mentions if tokens[place - 1] == "the" and name in new}
    reader, short = _with_short_names(reader, definite, [*reader.names, *tokens, *new])
    new = [name for name in new if name not in short]
    reader, roles = reader.naming(new), dict(reader.roles)
    for name, place in mentions:
        slot = int(slots[place].argmax())
        is_new = name not in reader.names and name not in vocabulary.trained_names
        is_new &= not reader.lexicon.numbered  # a kind has many things, and a role only one
        if slot and slots[place, slot] > _SURE and is_new and name in reader.lexicon:
            role = vocabulary.identities[slot - 1]
            if role not in (*reader.names, *tokens, *roles.values()):
                roles.setdefault(name, role)
    return reader._replace(roles=tuple(roles.items()))


def _as_names_go(chances: Floats, tokens: Sequence[str]) -> Floats:
    """The chances of the tags, given that two names seldom touch, and that a number is no name."""
    tags, amended = [*chances.argmax(1).tolist(), OUTSIDE], chances.copy()
    for place, token in enumerate(tokens):
        if tags[place] != FIRST:
            continue
        if place and tags[place - 1] != OUTSIDE and chances[place, FIRST] < _SURE:
            amended[place, [FIRST, LATER]] = chances[place, [LATER, FIRST]]
        elif token.isdecimal() and tags[place + 1] != LATER:
            amended[place] = np.eye(3)[OUTSIDE]
    return amended


def _with_short_names(
    reader: Reader, names: set[str], met: Sequence[str]
) -> tuple[Reader, set[str]]:
    """With each of the `names` that is a part of just one name `met`, and so stands for that."""
    lexicon, short = reader.lexicon, set()
    for name in sorted(names) if reader.vocabulary.loose else ():
        full = {other for other in met if f" {name} " in f" {other} "} - {name}
        if len(full) == 1:
            lexicon = lexicon.shortening(name, *full)
            short.add(name)
    return reader._replace(lexicon=lexicon), short


def _mentions(text: str, tokens: list[str], chances: Floats) -> Iterator[tuple[str, int]]:
    """Each tagged name as the text spells it, with the place of its first token."""
    ends, tags = [0], chances.argmax(1).tolist()
    for token in tokens:
        ends.append(text.index(token, ends[-1]) + len(token))
    for place in range(1, len(tags)):  # a later word of a name has a first one before it
        if tags[place - 1 : place + 1] == [OUTSIDE, LATER] and tokens[place - 1].isalnum():
            tags[place - 1] = FIRST
    for first in (place for place, tag in enumerate(tags) if tag == FIRST):
        end = first + 1
        while end < len(tags) and tags[end] == LATER and tokens[end] != "\n":
            end += 1
        name = text[ends[first] : ends[end]].strip()
        is_sure = chances[first:end, OUTSIDE].min() < 1 - _LIKELY
        if (
            is_sure
            and end - first <= _MAX_NAME_TOKENS
            and name[:1].isalnum()
            and name[-1].isalnum()
        ):
            yield name, first
