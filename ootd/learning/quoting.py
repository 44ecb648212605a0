"""Finding the forms of command that a game often takes once a text has spelt them out."""

from collections import Counter
from collections.abc import Iterable

from ootd.envs.episode import Step
from ootd.text.commands import Template, parse
from ootd.text.normalise import normalise
from ootd.text.quotes import quotes_in
from ootd.text.vocabulary import Vocabulary

_OFTEN = 0.35  # the share of a form's admissible commands that had been quoted


class QuoteCount:
    """A recipe is such a quote. "An open fridge" or a harness's list of commands is none."""

    def __init__(self) -> None:
        self._quoted: dict[int, set[tuple[Template, tuple[str, ...]]]] = {}  # by environment
        self._listed: Counter[Template] = Counter()
        self._listed_once_quoted: Counter[Template] = Counter()

    def add(self, environment: int, step: Step, vocabulary: Vocabulary) -> None:
        lexicon, forms = vocabulary.lexicon, vocabulary.templates
        if step.opens:
            self._quoted[environment] = set()
        quoted = self._quoted[environment]
        for index, names in quotes_in(lexicon.split(normalise(step.text)), lexicon, forms):
            quoted.add((forms[index], tuple(names)))
        for command in step.commands:
            form, _ = parsed = parse(command, lexicon)
            self._listed[form] += 1
            self._listed_once_quoted[form] += parsed in quoted

    def quotable(self, forms: Iterable[Template]) -> tuple[Template, ...]:
        """Any of them may be, until it has been admissible."""
        listed, once_quoted = self._listed, self._listed_once_quoted
        return tuple(form for form in forms if once_quoted[form] >= _OFTEN * listed[form])
