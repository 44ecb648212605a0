"""Real steps as people and harnesses pass them on, so that a model learns to read those too.

Each change is of a kind, and knows no world and no harness. None takes a real step.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from ootd.learning.harness import Harness, Token
from ootd.learning.transitions import Transition
from ootd.native import _C
from ootd.text.commands import PLACEHOLDERS, arguments_of
from ootd.text.reader import ARTICLES, PRONOUN
from ootd.text.vocabulary import UNKNOWN, Indices, Vocabulary, formless, indices

_CUT, _REPEATED, _PRONOUNS, _WRAPPED = 0.45, 0.15, 0.2, 0.5  # the chance of each, in a retold step
_NAME_KEPT = 0.6  # the chance that a sloppy command has a name of the real one
_ASIDES = 0.3
_AMOUNTS = "a", "one", "two", "some", "1", "about"
_STOPS = ".!?\n"


class Teller:
    def __init__(self, vocabulary: Vocabulary, random: np.random.Generator) -> None:
        self._vocabulary = vocabulary
        self._random = Random(int(random.integers(2**62)))  # far quicker for one number at a time
        self._stops = {*vocabulary.index(_STOPS).tolist()} - {UNKNOWN}

    def sometimes(self, steps: Sequence[Transition], share: float) -> list[Transition]:
        draw = self._random.random
        return [self.retold(s) if draw() < share and not s.is_retold else s for s in steps]

    def retold(self, step: Transition) -> Transition:
        """With a sentence cut or repeated, with pronouns or asides, or in a harness's words."""
        random, sentences = self._random, self._sentences(_tokens(step))
        if random.random() < _CUT and (spare := self._spare(step, sentences)):
            del sentences[random.choice(spare[:1] + spare)]
        if random.random() < _REPEATED:
            again = random.choice(sentences)
            sentences.insert(sentences.index(again), self._ended(again))
        tokens = [token for sentence in sentences for token in sentence]
        if random.random() < _PRONOUNS:
            tokens = self._with_pronouns(tokens)
        if random.random() < _ASIDES:
            tokens = self._with_asides(tokens)
        if random.random() < _WRAPPED:
            tokens = self._harness(step).around(tokens)
        return replace(_saying(step, tokens), is_retold=True)

    def refused(self, move: Transition) -> Transition:
        """As if a harness had turned its command down, in words of its own."""
        assert move.previous
        failed = replace(move, edges=move.edges_before, admissible=move.previous.admissible)
        return replace(_saying(failed, self._harness(failed).refusal()), is_made_up=True)

    def sloppy(self, move: Transition) -> Transition:
        """With a command of unknown form, and only some of its names. The answer must tell."""
        told, random = move.observation, self._random
        rows = [row for row in arguments_of(told.action).tolist() if row]
        kept = [row for row in rows if row not in told.mentions or random.random() < _NAME_KEPT]
        form = tuple(formless(PLACEHOLDERS[: len(kept)]).split())
        first, *later = kept + [0] * (len(told.action) - 1 - len(kept))
        action = indices([first, self._vocabulary.template_index[form], *later])
        return replace(move, observation=told._replace(action=action), is_made_up=True)

    def joined(self, restating: Transition, forms: set[int]) -> Transition:
        """A step with one of the `forms` that only restate, in one text with the step before it.

        Any earlier text of another such form is added too, if all that it told still holds.
        """
        steps = [restating]
        while steps[-1].previous and _form(steps[-1]) in forms and len(steps) <= len(forms):
            steps.append(steps[-1].previous)
        first = steps[-1]
        for earlier in first.history():
            is_missing = _form(earlier) in forms.difference(map(_form, steps))
            if is_missing and _still_holds(earlier, restating):
                steps.append(earlier)
        parts = [first, *(step for step in steps if step is not first)]
        if self._random.random() < 0.5:
            self._random.shuffle(parts)
        harness, tokens = self._harness(replace(restating, observation=first.observation)), []
        for part in parts:
            tokens += [*harness.heading(), *self._ended(_tokens(part))]
        told = first.observation
        observation = restating.observation._replace(action=told.action, known=told.known)
        whole = replace(
            restating, previous=first.previous, step=first.step, observation=observation
        )
        return replace(_saying(whole, tokens), is_made_up=True)

    def _harness(self, step: Transition) -> Harness:
        return Harness(self._vocabulary, self._random, step.observation.action, step.admissible)

    def _ended(self, tokens: list[Token]) -> list[Token]:
        """So that it does not run on into the next sentence."""
        is_closed = tokens[-1][0] in self._stops and self._random.random() < 0.3
        return tokens if is_closed else [*tokens, (self._vocabulary.word_index["\n"], -1)]

    def _sentences(self, tokens: list[Token]) -> list[list[Token]]:
        sentences, has_stopped = list[list[Token]](), True
        for token in tokens:
            is_stop = token[0] in self._stops
            if not sentences or (has_stopped and not is_stop):
                sentences.append([])
            sentences[-1].append(token)
            has_stopped = is_stop
        return sentences

    def _spare(self, step: Transition, sentences: list[list[Token]]) -> list[int]:
        """The sentences without which the text still tells all that is new, and names something."""
        vocabulary, told = self._vocabulary, step.observation
        new = _C.batches.without(step.edges, [step.edges_before]).tolist()
        rows = {row for edge in new for row in edge[::2]}
        words = [vocabulary.schema.relations[relation] for _, relation, _ in new]
        words += [told.names[row] for row in rows if row < len(vocabulary.initial_names)]
        parts = (part for word in words for part in word.replace("_", " ").split() if len(part) > 2)
        stems = {*vocabulary.stems[vocabulary.index(parts)].tolist()} - {UNKNOWN}
        rows = rows.difference(told.action[::2].tolist()).union(range(told.known, len(told.names)))
        naming = [at for at, words in enumerate(sentences) if any(row >= 0 for _, row in words)]
        return [
            at
            for at, sentence in enumerate(sentences)
            if any(other != at for other in naming)
            and not any(row in rows or vocabulary.stems[word] in stems for word, row in sentence)
        ]

    def _with_asides(self, tokens: list[Token]) -> list[Token]:
        """After some names that have a line to themselves: ", one helping" or "(a large piece)"."""
        random, index, changed = self._random, self._vocabulary.word_index, list[Token]()
        line_break = index["\n"], -1
        for before, token, after in zip(
            [line_break, *tokens], tokens, [*tokens[1:], line_break], strict=False
        ):
            changed.append(token)
            if token[1] >= 0 and before == after == line_break and random.random() < 0.7:
                opening, *closing = random.choice([[","], [","], ["(", ")"], ["-"]])
                words = [opening, random.choice(_AMOUNTS), *[""] * random.choice((1, 1, 2))]
                changed += [(index.get(word, UNKNOWN), -1) for word in (*words, *closing)]
        return changed

    def _with_pronouns(self, tokens: list[Token]) -> list[Token]:
        """For some of the names that repeat the last one."""
        index, constants = self._vocabulary.word_index, len(self._vocabulary.initial_names)
        articles, changed, last = {*map(index.get, ARTICLES)}, list[Token](), -1
        for word, row in tokens:
            if row == last >= 0 and self._random.random() < 0.7:
                if changed[-1][0] in articles:
                    changed.pop()
                word = index.get(PRONOUN, UNKNOWN)
            last = row if row >= constants else last
            changed.append((word, row))
        return changed


def _form(step: Transition) -> int:
    return int(step.observation.action[1])


def _tokens(step: Transition) -> list[Token]:
    return [*zip(step.observation.words.tolist(), step.observation.mentions.tolist(), strict=True)]


def _saying(step: Transition, tokens: list[Token]) -> Transition:
    words, mentions = indices(tokens or [(UNKNOWN, -1)]).T.copy()
    return replace(step, observation=step.observation._replace(words=words, mentions=mentions))


def _still_holds(earlier: Transition, later: Transition) -> bool:
    """Whether the facts of the player, and of the things that its text names, are as they were."""
    named = np.append(earlier.observation.mentions, 0)

    def about(edges: Indices) -> Indices:
        return edges[np.isin(edges[:, ::2], named).any(1)]

    return np.array_equal(about(earlier.edges), about(later.edges))
