"""Undoing the line breaks that only fit a text to a page.

Other line breaks mean something, such as the items of a list, and stay. A break is undone if the
lines fill a page's width, or if a sentence plainly goes on across it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

_WIDTHS = range(50, 133)  # of the pages that text is wrapped to
_FEWEST_WORDS = 4  # of a sentence that is under way, and so is no heading
_CLOSED = re.compile(r"""[.!?:]["')\]]*$""")
_SENTENCE_END = re.compile(r"""[.!?]["')\]]*(?: +|$)""")
_BULLET, _NUMBER = re.compile(r"\s*[-+*>\N{BULLET}] "), re.compile(r"\s*\d+[.)] ")
_HEADING = re.compile(r"\s*(-=|\w+:$|[A-Z]\w*:)")
_CUT_WORD = re.compile(r"\w-$")


def unwrapped(lines: Sequence[str]) -> list[str]:
    """The lines must have no space at their ends."""
    width = max((len(line) for line in lines if len(line) < _WIDTHS.stop), default=0)
    full = [_is_full(line, following, width) for line, following in pairwise(lines)]
    is_wrapped = width in _WIDTHS and _cuts_a_sentence(lines, full)
    paragraphs, sentence = [[line] for line in lines[:1]], ""
    for at, (line, following) in enumerate(pairwise(lines)):
        if not (line and following):
            paragraphs.append([following])
            continue
        *closed, rest = _SENTENCE_END.split(line.strip())
        is_prose = bool(closed) or len(paragraphs[-1]) > 1
        sentence = rest if closed or len(paragraphs[-1]) == 1 else f"{sentence[:200]} {rest}"
        if (is_wrapped and full[at]) or _runs_on(sentence, is_prose, lines[at : at + 5]):
            paragraphs[-1] += ["" if _CUT_WORD.search(line) else " ", following.lstrip()]
        else:
            paragraphs.append([following])
    return ["".join(parts) for parts in paragraphs]


def _is_item(line: str) -> bool:
    return bool(_BULLET.match(line) or _NUMBER.match(line))


def _starts_afresh(line: str, following: str) -> bool:
    """After an unfinished sentence, a number may be the end of a name such as "desk 1"."""
    if not line or not following or _BULLET.match(following) or _HEADING.match(following):
        return True
    is_listed = _NUMBER.match(following) or following[0].isspace()
    return bool(is_listed and (line.endswith(":") or _is_item(line)))


def _is_full(line: str, following: str, width: int) -> bool:
    """Whether the next line's first word would not have fitted on this one."""
    if _starts_afresh(line, following) or max(len(line), len(following)) > width:
        return False
    return len(line) + 1 + len(following.split()[0]) > width


def _cuts_a_sentence(lines: Sequence[str], full: Sequence[bool]) -> bool:
    """Whether a full line breaks off a sentence that the next line ends. A list's items do not."""
    return any(
        is_full and not (_CLOSED.search(line) or _is_item(line)) and _SENTENCE_END.search(following)
        for (line, following), is_full in zip(pairwise(lines), full, strict=True)
    )


def _runs_on(sentence: str, is_prose: bool, lines: Sequence[str]) -> bool:
    """Whether the `sentence` that the first line ends with goes on in the second.

    `is_prose`: it is not the first thing on a line of its own, as an item or a heading would be.
    """
    line, following = lines[:2]
    is_open = sentence[-1:].isalnum() or sentence.endswith(",")
    if not is_open or _is_item(line) or _starts_afresh(line, following):
        return False
    signs = [sentence[0].isupper(), is_prose, _is_long(sentence)]
    first = following.lstrip()[0]
    return sum(signs) >= 2 and (first.islower() or first.isdigit()) and _ends_a_sentence(lines[1:])


def _ends_a_sentence(lines: Sequence[str]) -> bool:
    """Whether they run to a full stop with no short line before it, or are a few last words."""
    block = [*takewhile(bool, lines)]
    last = next((line for line in block if _SENTENCE_END.search(line) or not _is_long(line)), "")
    return bool(_SENTENCE_END.search(last)) or block == [last]


def _is_long(words: str) -> bool:
    return len(words.split()) >= _FEWEST_WORDS
