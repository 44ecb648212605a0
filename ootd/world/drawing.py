"""A graph of facts as an SVG picture."""

from collections import defaultdict
from collections.abc import Collection
from html import escape
from typing import NamedTuple

from ootd.text.schema import PLAYER, Graph, Schema

_LETTER, _LINE, _MARGIN, _GAP = 7.3, 15, 6, 130  # pixels, for monospace of size 12
_STYLE = (
    'font-family="monospace" font-size="12" style="background:white;max-width:100%;height:auto"'
)
_ARROW = (
    '<marker id="ootd-arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" '
    'markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z" fill="#789"/></marker>'
)


class _Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def as_svg(graph: Graph, schema: Schema) -> str:
    """Things are boxes, in a tree that starts at the player. A fact that links two is an arrow.

    A fact with a constant, such as "is open", is a line in its thing's box. So is one of the goal.
    """
    words = {*schema.constants} - {PLAYER}
    lines: dict[str, list[str]] = defaultdict(list)
    links: dict[tuple[str, str], list[str]] = defaultdict(list)
    for subject, relation, target in sorted(graph):
        if target in words or subject == target or relation in schema.goal_relations:
            lines[subject].append(f"{relation} {target}")
        elif subject in words:
            lines[target].append(f"{subject} {relation} it")
        else:
            links[subject, target].append(relation)
            for thing in subject, target:
                lines.setdefault(thing, [])
    boxes = _layout({thing: [thing, *facts] for thing, facts in lines.items()}, links)
    parts = [_arrow(boxes[a], boxes[b], ", ".join(names)) for (a, b), names in links.items()]
    parts += [_thing(boxes[thing], thing, facts) for thing, facts in lines.items()]
    width = max(box.x + box.width for box in boxes.values()) + _GAP
    height = max(box.y + box.height for box in boxes.values()) + _MARGIN
    size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {_STYLE}>{_ARROW}{"".join(parts)}</svg>'


def _layout(texts: dict[str, list[str]], links: Collection[tuple[str, str]]) -> dict[str, _Box]:
    """A thing's column is its distance from its tree's root, and each subtree has its own rows."""
    neighbours = defaultdict(list)
    for first, second in links:
        neighbours[first].append(second)
        neighbours[second].append(first)
    paths: dict[str, tuple[str, ...]] = {}
    for root in sorted(texts, key=lambda thing: thing != PLAYER):
        waiting = [] if root in paths else [paths.setdefault(root, (root,))]
        for path in waiting:
            new = dict.fromkeys(other for other in neighbours[path[-1]] if other not in paths)
            waiting += [paths.setdefault(other, (*path, other)) for other in new]
    width = _LETTER * max(len(line) for lines in texts.values() for line in lines) + 2 * _MARGIN
    boxes: dict[str, _Box] = {}
    top, bottom, depth = 0.0, 0.0, 0
    for path in sorted(paths.values(), key=lambda path: (path[0] != PLAYER, path)):
        is_beside_its_parent = len(path) > depth > 0
        top = top if is_beside_its_parent else bottom + _MARGIN
        depth, height = len(path), _LINE * len(texts[path[-1]]) + _MARGIN
        boxes[path[-1]] = _Box(_MARGIN + (depth - 1) * (width + _GAP), top, width, height)
        bottom = max(bottom, top + height)
    return boxes


def _thing(box: _Box, name: str, lines: list[str]) -> str:
    x, y, width, height = box
    fill = "#ffe9b0" if name == PLAYER else "#e8f0fa"
    shape = (
        f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" rx="4" fill="{fill}"/>'
    )
    return shape + "".join(
        _text(x + _MARGIN, y + _LINE * (row + 1), line, 'fill="#456"' if row else 'fill="black"')
        for row, line in enumerate([name, *lines])
    )


def _arrow(start: _Box, end: _Box, label: str) -> str:
    """Arrows that lead away from the player are a little lower than those that lead back."""
    drop = _LINE + 2 if start.x < end.x else _LINE / 2
    leaves, arrives = (-1 if start.x > end.x else 1), (-1 if start.x < end.x else 1)
    x1, y1 = start.x + start.width * (leaves > 0), start.y + drop
    x2, y2 = end.x + end.width * (arrives > 0), end.y + drop
    bends = f"{x1 + leaves * _GAP * 0.7:.0f} {y1} {x2 + arrives * _GAP * 0.3:.0f} {y2}"
    curve = f'<path d="M{x1:.0f} {y1}C{bends} {x2:.0f} {y2}" fill="none" stroke="#789" '
    # The label is at the end farther from the player, where no other arrow of the tree meets it.
    x, y, side = (x2, y2 + 10, arrives) if start.x < end.x else (x1, y1 - 2, leaves)
    style = f'fill="#a33" font-size="10" text-anchor="{"start" if side > 0 else "end"}"'
    return curve + 'marker-end="url(#ootd-arrow)"/>' + _text(x + 8 * side, y, label, style)


def _text(x: float, y: float, text: str, style: str) -> str:
    shown = "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(shown)}</text>'
