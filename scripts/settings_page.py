"""Write docs/settings.md from the dataclasses that declare the settings."""

import ast
import inspect
from dataclasses import fields, is_dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ootd.experiments.presets import resolve
from ootd.files import write_whole
from ootd.settings.tables import as_typed

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
_OPENING = """# Settings

<!-- Written by scripts/settings_page.py. To change it, change the dataclasses. -->

Give these in a [config file](commands.md#settings), or to [`ootd.fit`](python.md#training). The
defaults, in brackets, are those of `ootd train` with no flags. They include
[the recipe](method.md#the-recipe). The games, budget, preset, agent or objective may change them,
and a run's `config.toml` shows the result. A value out of range is refused, with its bound.
Equations are the paper's, and the [glossary](glossary.md) explains the terms.
"""


def meanings(kind: type) -> dict[str, str]:
    """The string that stands under each field."""
    (declared,) = ast.parse(inspect.getsource(kind)).body
    found = {}
    for field, after in pairwise(ast.iter_child_nodes(declared)):
        match field, after:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found


def choices(hint: Any, meaning: str) -> str:
    """A sentence on the values of a choice, unless its `meaning` names them all."""
    values = get_args(hint) if get_origin(hint) is Literal else ()
    if all(f"`{value}`" in meaning for value in values):
        return ""
    return f" One of {', '.join(f'`{value}`' for value in values)}."


def section(title: str, settings: Any) -> str:
    kind = type(settings)
    hints, told = get_type_hints(kind), meanings(kind)
    lines = [f"## {title}", "", str(kind.__doc__), ""]
    for name in (field.name for field in fields(kind) if not is_dataclass(hints[field.name])):
        meaning = told[name] + choices(hints[name], told[name])
        lines.append(f"- **`{name}`** (`{as_typed(getattr(settings, name))}`). {meaning}")
    return "\n".join(lines) + "\n"


def page() -> str:
    config = resolve()
    tables = {name: table for name, table in vars(config).items() if is_dataclass(table)}
    sections = (section(f"`[{name}]`", table) for name, table in tables.items())
    return "\n".join([_OPENING, section("The top level", config), *sections])


if __name__ == "__main__":
    write_whole(PAGE, page())
