"""Which command a short or sloppy one stands for, going by its spelling alone."""

from collections.abc import Iterable

from ootd.text.commands import PLACEHOLDERS, Template, parse
from ootd.text.lexicon import Lexicon
from ootd.text.reader import ARTICLES


def meant(command: str, options: Iterable[str], lexicon: Lexicon) -> str | None:
    """The one of the `options` that fits best, as "go north" does "n". None if there is no one.

    It has each name of the command, and the most words that begin as one of the command's does.
    Of those, it has the fewest other names.
    """
    form, names = parse(command, lexicon)
    typed = [word for word in _words(form) if word not in ARTICLES]
    fits = {}
    for option in options:
        its_form, its_names = parse(option, lexicon)
        others = [name for name in its_names if name not in names]
        words = [*_words(its_form), *" ".join(others).split()]
        shared = sum(any(word.startswith(start) for word in words) for start in typed)
        if shared and {*names} <= {*its_names}:
            fits[option] = shared, -len(others)
    best = [option for option in fits if fits[option] == max(fits.values())]
    return best[0] if len(best) == 1 else None


def _words(form: Template) -> list[str]:
    """Both of "in/on" count."""
    return [part for word in form if word not in PLACEHOLDERS for part in word.split("/") if part]
