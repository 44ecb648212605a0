"""`ootd check`."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ootd.agents.loading import load_world_network
from ootd.agents.table import new_player
from ootd.agents.world_model import WorldModel
from ootd.cli import page
from ootd.cli.flags import CheckFlags
from ootd.envs import transcripts
from ootd.errors import OotdError
from ootd.experiments.review import Review, review, totals
from ootd.experiments.watching import WatchedGame
from ootd.files import check_output, is_stream, write_whole
from ootd.progress import counted
from ootd.screen import Screen, harmless, table
from ootd.store.run_folder import RunFolder

_MAX_EXAMPLE = 60  # characters
_STARTS = b"<!doctype html>\n", b'{\n  "episodes": '  # of the page, and of the JSON


def run(flags: CheckFlags) -> None:
    _check_files(flags)
    episodes = transcripts.read(flags.logs)
    if (flags.episode or 0) > len(episodes):
        raise OotdError(f"--episode is {flags.episode}, and the logs have {len(episodes)}.")
    folder = RunFolder.named(flags.folder)
    network, config = load_world_network(folder)
    torch.set_num_threads(config.threads)
    world = WorldModel(network, config.commands)
    is_piped = any(output and is_stream(output) for output in (flags.json, flags.html))
    with Screen(quiet=is_piped) as screen:
        reviews = review(world, episodes, screen, in_full=bool(flags.json))
    figures = totals(reviews)
    if flags.json:
        details = [_details(number, reviewed) for number, reviewed in enumerate(reviews, 1)]
        write_whole(flags.json, json.dumps(figures | {"details": details}, indent=2) + "\n")
    if flags.html:
        lost = (number for number, reviewed in enumerate(reviews, 1) if reviewed.post_mortem)
        number = flags.episode or next(lost, 1)
        episode, _, post_mortem = reviews[number - 1]
        opening, *steps = (replace(step, listed=False) for step in episode.steps)
        watch = WatchedGame(world, new_player(world, config, folder.read_planner()), opening)
        for step in steps:
            watch.add(step)
        page.write(flags.html, f"Episode {number}", watch.steps, str(post_mortem or ""))
    _show(reviews, figures, screen)
    for output in filter(None, (flags.json, flags.html)):
        screen.say(f"Wrote {output}")


def _check_files(flags: CheckFlags) -> None:
    if not flags.logs:
        raise OotdError("Name at least one log, as in: ootd check household agent.jsonl")
    if flags.episode and not flags.html:
        raise OotdError("--episode chooses the episode of the page. Give --html too.")
    outputs = [output for output in (flags.json, flags.html) if output]
    if len({*map(os.path.realpath, outputs)}) < len(outputs):
        raise OotdError(f"Two outputs are both called {flags.json}. Give each a name of its own.")
    for output in (output for output in outputs if not is_stream(output)):
        check_output(output)
        if any(output.resolve().is_relative_to(log.resolve()) for log in flags.logs):
            raise OotdError(f"{output} is among the logs. Choose another path.")
        if output.exists() and not _is_a_report(output):
            raise OotdError(f"{output} exists, and is no earlier report. Choose another name.")


def _is_a_report(path: Path) -> bool:
    """With `--json *.jsonl`, a shell would make the first log the output."""
    with path.open("rb") as file:
        start = file.read(len(_STARTS[0]))
    return not start or start.startswith(_STARTS)


def _details(number: int, reviewed: Review) -> dict[str, Any]:
    """Of the moves that failed, or that should have."""
    episode, moves, post_mortem = reviewed
    return {
        "episode": number,
        "log": episode.game.name,
        "moves": len(moves),
        "won": post_mortem is None,
        "post_mortem": post_mortem and post_mortem._asdict() | {"sentence": str(post_mortem)},
        "verdicts": [
            {"move": move.number, "command": move.step.action, "failed": move.failed} | move.verdict
            for move in moves
            if move.failed or move.is_foreseen
        ],
    }


def _show(reviews: Sequence[Review], figures: dict[str, Any], screen: Screen) -> None:
    """The totals come last, where a long list of episodes does not scroll them away."""
    for number, reviewed in enumerate(reviews, 1):
        if reviewed.post_mortem:
            screen.say(f"Episode {number}: {reviewed.post_mortem}")
    failed, foreseen = figures["failed"], figures["foreseen"]
    if failed:
        screen.console.print(
            table(["cause", "example"], ["failed", "%"], _causes(reviews, figures))
        )
    screen.say(f"{figures['lost']:,} of {counted(figures['episodes'], 'episode')} were not won.")
    usual = "; ".join(f"{text:.{_MAX_EXAMPLE}}" for text in [*figures["rejections"]][:3])
    moves = counted(figures["moves"], "command")
    screen.say(f"{failed:,} of {moves} failed{f', as in: {usual}' if failed else '.'}")
    alarms = counted(figures["false_alarms"], "false alarm")
    screen.say(f"The model foresaw {foreseen:,} of those, and gave {alarms}.")


def _causes(reviews: Sequence[Review], figures: dict[str, Any]) -> list[list[object]]:
    examples: dict[str, str] = {}
    for move in (move for reviewed in reviews for move in reviewed.moves if move.failed):
        examples.setdefault(move.cause, harmless(f"{move.step.action:.{_MAX_EXAMPLE}}"))
    counts = figures["causes"].items()
    return [[cause, examples[cause], n, 100 * n / figures["failed"]] for cause, n in counts]
