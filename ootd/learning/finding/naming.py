"""Writing each fact that was found as a triple, in the words of the event that makes it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from ootd.learning.finding.clauses import ARTICLES
from ootd.learning.finding.events import MENTION, Form
from ootd.learning.finding.facts import Fact, Names, Pattern
from ootd.text.schema import AT, IS, PLAYER, Triple

_FILLERS = ARTICLES | {"is", "are", "there", "you", "your", "any", "mention", "of", "with"}
_PARTICIPLES = {"take": "taken", "eat": "eaten", "give": "given", "go": "visited", "get": "got"}
_PARTICIPLES |= {
    "leave": "left",
    "buy": "bought",
    "make": "made",
    "throw": "thrown",
    "wear": "worn",
}
_PARTICIPLES |= {
    "see": "seen",
    "hold": "held",
    "find": "found",
    "stand": "standing",
    "ride": "ridden",
}
_UNCHANGED = {"put", "cut", "set", "shut", "read", "hit"}
_MAX_WORDS = 3
_FIRST, _SECOND = "{0}", "{1}"


class Label(NamedTuple):
    """A triple, with "{0}" and "{1}" for a fact's things."""

    subject: str
    relation: str
    target: str

    def about(self, things: Names) -> Triple:
        filled = dict(zip((_FIRST, _SECOND), things, strict=False))
        subject, target = (filled.get(end, end) for end in (self.subject, self.target))
        return subject, self.relation, target


def labels_of(
    facts: Sequence[Fact],
    counts: Counter[Form],
    given: Mapping[Fact, Label],
    overlapping: Collection[tuple[int, int]],
) -> list[Label]:
    """No two facts get one label, but for those that put different things in the player's place.

    `overlapping` has the numbers of the facts that have been about the same things.
    """
    labels: list[Label] = []
    for number, fact in enumerate(facts):
        maker = max(sorted(fact.makers), key=lambda pattern: counts[pattern.form])
        is_place = fact.is_single and maker.form.source == "command"
        label = given.get(fact) or (at_place() if is_place and at_place() not in labels else None)
        label = label or _label(fact, maker)
        rivals = [other for at, other in enumerate(labels) if (at, number) in overlapping]
        labels.append(_unused(label, rivals if label == (_FIRST, AT, _SECOND) else labels))
    return labels


def at_place() -> Label:
    return Label(PLAYER, AT, _FIRST)


def towards(direction: str) -> Label:
    return Label(_FIRST, f"{direction}_of", _SECOND)


def _label(fact: Fact, maker: Pattern) -> Label:
    form, words = maker.form, maker.form.words.replace('"', "").split()
    is_command = form.source == "command"
    if fact.arity == 2:
        return _relation(maker, words)
    said = [word for word in words if word.isalpha() and word not in _FILLERS]
    if form == MENTION or not said:
        said = ["named" if form == MENTION else "listed"]
    if is_command:
        rest = said[1:] if not form.arity or not fact.arity or maker.places == (form.arity,) else []
        said = [participle(words[0]), *rest]
    phrase = " ".join(said[-_MAX_WORDS:])
    if not fact.arity:
        return Label(PLAYER, IS, phrase)
    if is_command and fact.enders and maker.places != (form.arity,):
        return Label(PLAYER, f"has {phrase}", _FIRST)
    if not is_command and Pattern(form, (None,)) in fact.enders:
        return Label(_FIRST, IS, "in view")
    if "you" in words[:-1] and words[-1] == _FIRST and form.arity == 1:
        verb = words[len(words) - words[::-1].index("you")]
        return Label(PLAYER, verb, _FIRST) if fact.enders else Label(_FIRST, IS, participle(verb))
    return Label(_FIRST, IS, phrase)


def _relation(maker: Pattern, words: Sequence[str]) -> Label:
    """From the words before the second thing: "on" in "on the {1} you see a {0}"."""
    second = maker.places[1]
    if maker.form.arity in maker.places:
        ends = (_FIRST, _SECOND) if second == maker.form.arity else (_SECOND, _FIRST)
        return Label(ends[0], AT, ends[1])
    end = words.index(f"{{{second}}}")
    start = max((at + 1 for at in range(end) if words[at].startswith("{")), default=0)
    said = [word for word in words[start:end] if word[0].isalpha() and word not in ARTICLES | {IS}]
    if maker.form.source == "command":
        said = [participle(words[0]), *said[start == 0 :]]
    return Label(_FIRST, " ".join(said[-_MAX_WORDS:]) or "with", _SECOND)


def _unused(label: Label, labels: Sequence[Label]) -> Label:
    part = "target" if label.relation == IS else "relation"
    letters = (f" {chr(ord('a') + number % 26) * (1 + number // 26)}" for number in count(1))
    tries = (label._replace(**{part: getattr(label, part) + letter}) for letter in letters)
    return label if label not in labels else next(tried for tried in tries if tried not in labels)


def participle(verb: str) -> str:
    if verb in _UNCHANGED or verb in _PARTICIPLES:
        return _PARTICIPLES.get(verb, verb)
    if len(verb) > 2 and verb[-1] in "pgb" and verb[-2] in "aeiou" and verb[-3] not in "aeiou":
        return f"{verb}{verb[-1]}ed"
    if verb.endswith("y") and verb[-2:-1] not in "aeiou":
        return f"{verb[:-1]}ied"
    return f"{verb.removesuffix('e')}ed"
