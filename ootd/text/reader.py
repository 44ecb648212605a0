"""Reading one episode: from each step's strings to integers.

The network that then reads those is in `ootd/world/reader.py`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ootd.text import limits
from ootd.text.commands import RESTART, Template, fill, parse
from ootd.text.dialects import Dialect
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise, normalise_phrase
from ootd.text.quotes import quotes_in
from ootd.text.readings import Readings
from ootd.text.vocabulary import OPENING, Indices, Vocabulary, index_by_item, indices

Code = tuple[int, ...]
"""A command as (first object, template, second object, third object, ...), with as many objects as
the lexicon's arity. 0 stands for one that the command lacks."""
Roles = tuple[tuple[str, str], ...]
"""New names, each with the name of training whose role it has."""
ARTICLES = "the", "a", "an"
PRONOUN = "it"


class Observation(NamedTuple):
    """One step of a game, as integers. An object is its place in `names`; 0 is the player."""

    names: tuple[str, ...]
    """The objects met so far, in the order of meeting."""
    known: int
    """How many of them were met before this step."""
    extra_templates: tuple[Template, ...]
    """Those met so far that the vocabulary lacks. They are numbered after its own."""
    action: Indices  # [1 + arity]
    words: Indices  # [tokens]
    mentions: Indices  # [tokens], the object that a token names, or -1
    candidates: Indices  # [commands, 1 + arity], sorted and distinct, like an edge list
    sources: Indices  # [commands], each candidate's place in the list that was read
    listed: bool = True
    """False if it came with no list of candidates."""
    roles: Roles = ()
    quoted: tuple[Code, ...] = ()
    """The commands that the episode's texts have spelt out so far, as a book of recipes does."""
    rejected: bool = False
    """The game is known not to have taken the command."""
    introductions: tuple[tuple[int, str, str], ...] = ()
    """Each object that its text brings, with the words on both sides of the first mention."""

    @property
    def parts(self) -> Sequence[str]:
        """What training called each object."""
        plays = dict(self.roles)
        return [plays.get(name, name) for name in self.names] if plays else self.names


class Reader(NamedTuple):
    """A vocabulary, with what one episode has added to it so far. It is immutable."""

    vocabulary: Vocabulary
    lexicon: Lexicon
    names: tuple[str, ...]
    extra_templates: tuple[Template, ...] = ()
    roles: Roles = ()
    warned: bool = False
    """The user has been told that this game's text is strange."""
    has_begun: bool = False
    """It has read the game's opening."""
    quoted: tuple[Code, ...] = ()
    readings: Readings = Readings()
    dialect: Dialect = Dialect()
    letdowns: tuple[str, ...] = ()
    """The commands that should have changed the facts, and did not."""

    @staticmethod
    def of(vocabulary: Vocabulary, last: Observation | None = None) -> "Reader":
        """For a game's opening, or for the step after `last`."""
        first = Reader(vocabulary, vocabulary.lexicon, vocabulary.initial_names)
        return first.after(last) if last else first

    def after(self, observation: Observation) -> "Reader":
        return self._replace(
            names=observation.names,
            extra_templates=observation.extra_templates,
            roles=observation.roles,
            has_begun=True,
            quoted=observation.quoted,
        )

    def knows(self, name: str) -> bool:
        return name in self.lexicon or name in self.names

    def naming(self, names: Sequence[str]) -> "Reader":
        """With more names in its lexicon."""
        if not names:
            return self
        return self._replace(lexicon=self.lexicon.including(self.vocabulary.usable_names(names)))

    def listing(self, text: str, commands: Sequence[str]) -> "Reader":
        """With the new names that both a text and its candidates have."""
        return self.naming(self.vocabulary.names_in(text, commands, self.lexicon))

    def read(
        self, action: str, text: str, commands: Sequence[str] | None, rejected: bool = False
    ) -> Observation:
        """The step in which `action` led to `text` and `commands`.

        An `action` that was `rejected` brings no object: a name not met yet stays a word of it.
        """
        lexicon, trained = self.lexicon, self.vocabulary.template_index
        first_extra = len(self.vocabulary.templates)
        objects, extra = index_by_item(self.names), index_by_item(self.extra_templates, first_extra)

        def meet(name: str) -> int:
            return objects.setdefault(name, len(objects))

        def encode(command: str, may_meet: bool = True) -> Code:
            template, filling = parse(command, lexicon)
            if not (may_meet or objects.keys() >= {*filling}):
                template, filling = tuple(fill(template, filling).split()), ()
            if (form := trained.get(template)) is None:
                form = extra.setdefault(template, first_extra + len(extra))
            return self._code(form, [*map(meet, filling)])

        tokens = lexicon.split(normalise(text)) or [""]  # attention needs a token to look at
        opens = action == RESTART and not self.has_begun
        played = self._code(OPENING, []) if opens else encode(self.as_trained(action), not rejected)
        mentions = indices([meet(token) if token in lexicon else -1 for token in tokens])
        if self.vocabulary.loose and PRONOUN in tokens:
            _resolve_pronouns(tokens, mentions, len(self.vocabulary.initial_names))
        quoted = {self._code(form, [*map(meet, names)]) for form, names in self._quotes(tokens)}
        places = {encode(command): place for place, command in enumerate(commands or ())}
        limits.check(len(objects), limits.OBJECTS, "objects in one game", "Use fewer names")
        forms = first_extra + len(extra)
        limits.check(forms, limits.CANDIDATES, "forms of command", "Give the objects' names")
        candidates = sorted(places)
        return Observation(
            tuple(objects),
            len(self.names),
            tuple(extra),
            indices(played),
            self.vocabulary.guess(tokens, mentions),
            mentions,
            indices(candidates).reshape(-1, 1 + lexicon.arity),
            indices([places[candidate] for candidate in candidates]),
            commands is not None,
            # A role was a wrong guess if the thing that had it in training turns up too.
            tuple(role for role in self.roles if role[1] not in objects),
            tuple(sorted(quoted.union(self.quoted))) if quoted else self.quoted,
            rejected,
            _introductions(tokens, mentions.tolist(), len(self.names)),
        )

    def _quotes(self, tokens: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        vocabulary = self.vocabulary
        for form, names in quotes_in(tokens, self.lexicon, vocabulary.templates):
            if not vocabulary.loose or vocabulary.templates[form] in vocabulary.quotable:
                yield form, names

    def _code(self, form: int, objects: Sequence[int]) -> Code:
        first, *later = *objects, *[0] * (self.lexicon.arity - len(objects))
        return first, form, *later

    def as_trained(self, command: str) -> str:
        """Without its articles, if that gives it a form of training that it lacks with them."""
        trained, (template, names) = self.vocabulary.template_index, parse(command, self.lexicon)
        bare = tuple(word for word in template if word not in ARTICLES)
        return fill(bare, names) if template not in trained and bare in trained else command

    def encode(self, command: str) -> Code | None:
        """None if the command has a template or an object that was not met."""
        template, filling = parse(command, self.lexicon)
        try:
            objects = [*map(self.names.index, filling)]
            index = self.vocabulary.template_index.get(template)
            return self._code(index or self.templates.index(template, OPENING + 1), objects)
        except ValueError:
            return None

    def spell(self, command: Sequence[int]) -> str:
        """The inverse of `encode`, in lower case."""
        first, template, *later = command
        names = [self.names[row] for row in (first, *later)]
        return fill(self.worded(self.templates[template]), names)

    def worded(self, form: Template) -> Template:
        """In this game's dialect, as far as that is known."""
        wordings = self.vocabulary.wordings.get(form)
        return self.dialect.wording(wordings) if wordings else form

    def reworded(self, command: str) -> str:
        """With its form `worded`."""
        form, names = parse(command, self.lexicon)
        return fill(self.worded(form), names)

    def refuses(self, form: Template, names: tuple[str, ...]) -> bool:
        """Whether this game has shown that it wants another wording for that command."""
        is_ruled_out = self.dialect.rules_out(form, self.vocabulary.wordings.get(form, ()))
        return is_ruled_out or ((form, names) in self.dialect.refused and self.worded(form) != form)

    def misspells(self, command: str) -> bool:
        """Whether it has "alarm clock 1" for "alarmclock 1", in a game that seems to be strict."""
        phrase, is_strict = normalise_phrase(command), not self.dialect.is_lenient
        return is_strict and self.lexicon.numbered and self.lexicon.respelt(phrase) != phrase

    def shown(self, commands: Sequence[str]) -> "Reader":
        """With the dialect that a game's candidates are in."""
        if not (wordings := self.vocabulary.wordings):
            return self
        forms = {parse(command, self.lexicon)[0] for command in commands}
        return self._replace(dialect=self.dialect.taking(*forms.intersection(wordings)))

    def plain(self, command: str) -> str:
        """A command with the names that training had for its objects."""
        if not self.roles:
            return normalise_phrase(command)
        (template, names), plays = parse(command, self.lexicon), dict(self.roles)
        return fill(template, [plays.get(name, name) for name in names])

    @property
    def templates(self) -> tuple[Template, ...]:
        return self.vocabulary.templates + self.extra_templates


def _resolve_pronouns(tokens: Sequence[str], mentions: Indices, constants: int) -> None:
    """Each becomes a mention of the thing that was named last, which the network may ignore."""
    last = -1
    for at, (token, row) in enumerate(zip(tokens, mentions.tolist(), strict=True)):
        if row >= constants:
            last = row
        elif token == PRONOUN:
            mentions[at] = last


def _introductions(
    tokens: Sequence[str], mentions: Sequence[int], known: int
) -> tuple[tuple[int, str, str], ...]:
    """A name, or the text's end, is an empty word."""
    if max(mentions) < known:
        return ()
    words = ["" if row >= 0 else token for token, row in zip(tokens, mentions, strict=True)] + [""]
    places = {row: mentions.index(row) for row in mentions if row >= known}
    return tuple((row, words[at - 1], words[at + 1]) for row, at in places.items())
