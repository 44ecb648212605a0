"""An episode as one web page that needs no other file."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib import resources
from pathlib import Path

from ootd.cli.terminal import points
from ootd.experiments.watching import ShownStep
from ootd.files import write_whole
from ootd.text.normalise import tidy


def write(path: Path, title: str, steps: Sequence[ShownStep], review: str = "") -> None:
    """A `review` stands above every step."""
    shown = [asdict(step) for step in steps]
    for frame in shown:
        del frame["step"]["goal"], frame["step"]["graph"]  # the page shows only what the agent knew
        frame["step"]["text"] = tidy(frame["step"]["text"])
        frame["points"] = points(frame["score"], frame["step"].pop("max_score"))
    rounded = json.loads(json.dumps(shown), parse_float=lambda text: round(float(text), 3))
    content = {"title": title, "review": review, "frames": rounded}
    # With no "<" in it, no text can end the element that holds it.
    episode = json.dumps(content).replace("<", "\\u003c")
    parts = resources.files(__package__) / "viewer"
    page = (parts / "page.html").read_text(encoding="utf-8")
    for name in ("page.css", "graph.js", "page.js"):
        page = page.replace(f"/* {name} */", (parts / name).read_text(encoding="utf-8"))
    write_whole(path, page.replace("/* episode */", episode))
