"""Run the suite, print one table, and exit with 1 if a row fell or failed. See docs/results.md."""

import argparse
import json
import pkgutil
import sys
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from scoring import catalogue, records, report
from scoring.options import ROOT, Options
from scoring.replays import LoggedReplays
from scoring.rows import Checks, Played, Probes, Row, trainings_of
from scoring.runner import Result, make_rows
from scoring.studies import checks, studies

from ootd.envs.textworld.cache import allowed_cores
from ootd.errors import OotdError
from ootd.files import write_whole


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of 1 or more")
    return int(text)


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def new_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="rows, or the starts of their names")
    add("--list", action="store_true", help="only name the rows, those outside the suite too")
    add("--tables", action="store_true", help="only write the docs' tables from the records")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--short", action="store_true", help="a few games of valid, in minutes")
    form.add_argument("--valid", action="store_true", help="all the games of valid, for tuning")
    add("--limit", type=_count, metavar="N", help="play only the first N games of each row")
    add("--alfworld", type=_path, metavar="FOLDER", help="the folder that holds valid_seen")
    add("--logs", type=_path, metavar="FILE", help="an agent's episodes of ALFWorld, to train on")
    add("--agent", metavar="RUN", help="score this run in place of cooking or household")
    add("--heuristic", metavar="MODULE:FUNCTION", help="plan with this in place of relaxed_plan")
    add("--runs", type=_path, metavar="FOLDER", help="runs and games that are in it are used")
    add("--workers", type=_count, default=allowed_cores(), help="unless given, one for each core")
    add("--lost", type=_path, metavar="FOLDER", help="write transcripts of the games not won")
    add("--record", action="store_true", help="write the records, and the docs' tables")
    return parser


def chosen_rows(flags: argparse.Namespace) -> dict[str, Row]:
    others: dict[str, Row] = {}
    if flags.short:
        usual = catalogue.short_suite()
    elif flags.valid:
        usual, others = catalogue.suite("valid"), dict(checks("valid"))
    else:
        usual, others = catalogue.suite(), studies()
    if flags.list and not flags.names:
        return {**usual, **others}
    rows = catalogue.select(flags.names, usual, others)
    if flags.limit:
        for name, row in rows.items():
            if not isinstance(row, Played):
                raise OotdError(f"{name} is scored by a command of ootd, and takes no --limit.")
            rows[name] = replace(row, limit=flags.limit)
    return rows


def is_trial(flags: argparse.Namespace) -> bool:
    return bool(flags.valid or flags.limit or flags.agent or flags.heuristic)


def check_flags(flags: argparse.Namespace, rows: Mapping[str, Row]) -> None:
    if flags.record and is_trial(flags):
        raise OotdError(
            "--record is not for --valid, --limit, --agent or --heuristic, which change the rows."
        )
    if flags.heuristic:
        try:
            pkgutil.resolve_name(flags.heuristic)
        except (ImportError, AttributeError, ValueError) as error:
            raise OotdError(f"--heuristic: {error}. Is its folder on PYTHONPATH?") from None
    if flags.alfworld and not flags.alfworld.is_dir():
        raise OotdError(f"{flags.alfworld} is no folder. Give the one that holds valid_seen.")
    if flags.agent:
        agents = [None if isinstance(row, Probes) else row.agent for row in rows.values()]
        if not any(agents == [shipped] * len(agents) for shipped in ("cooking", "household")):
            raise OotdError("--agent stands in for one agent. Name rows of cooking or household.")


def write_lost_games(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, outcome in enumerate(result.outcomes):
        if not outcome.won:
            transcript = json.dumps(asdict(outcome), indent=2) + "\n"
            write_whole(folder / f"{result.name}-{number}.json", transcript)


def keep_record(
    result: Result, row: Row, options: Options, flags: argparse.Namespace, folder: Path
) -> None:
    words = ["python bench/suite.py", result.name]
    for flag in ("short", "valid"):
        if getattr(flags, flag):
            words.append(f"--{flag}")
    reads_logs = isinstance(row, Checks) and isinstance(row.episodes, LoggedReplays)
    if reads_logs or any(training.logs for training in trainings_of(row)):
        words.append("--logs FILE --alfworld FOLDER")
    elif isinstance(row, Played) and row.agent == "household":
        words.append("--alfworld FOLDER")
    record = records.new_record(" ".join(words), row, options.commit, result.figures)
    records.Records(folder, flags.short).write(result.name, record)


def run(rows: Mapping[str, Row], flags: argparse.Namespace) -> list[report.Verdict]:
    """Each row is saved as it ends, so that a later failure loses nothing."""
    runs = flags.runs or _path(time.strftime("runs/suite-%Y%m%d-%H%M%S"))
    runs.mkdir(parents=True, exist_ok=True)
    agent = flags.agent
    if agent and Path(agent).expanduser().exists():
        agent = str(_path(agent))
    commit = records.current_commit()
    options = Options(runs, commit, flags.alfworld, agent, flags.heuristic, flags.logs)
    saved = runs / ("trials" if is_trial(flags) else "records")
    committed = records.Records(records.RESULTS, flags.short)
    print(f"Finished rows are saved in {saved}.", file=sys.stderr)
    verdicts = {}
    for result in make_rows(rows, options, flags.workers):
        row = rows[result.name]
        verdict = report.Verdict(result, None if flags.valid else committed.read(result.name))
        verdicts[result.name] = verdict
        progress = f"[{len(verdicts)}/{len(rows)}]"
        print(progress, *verdict.cells(), verdict.remark, file=sys.stderr, flush=True)
        if result.figures:
            keep_record(result, row, options, flags, saved)
        if result.figures and flags.record:
            keep_record(result, row, options, flags, committed.folder)
            keep_pictures(row, options)
        if flags.lost:
            write_lost_games(result, flags.lost)
    return [verdicts[name] for name in rows]


def keep_pictures(row: Row, options: Options) -> None:
    if isinstance(row, Probes):
        for picture in row.pictures(options).glob("*.png"):
            write_whole(ROOT / "docs" / "images" / picture.name, picture.read_bytes())


def write_tables() -> None:
    from tables import pages  # which imports Matplotlib, and workers import this file

    pages.write()


def main(arguments: list[str] | None = None) -> int:
    parser = new_parser()
    flags = parser.parse_args(arguments)
    if flags.tables:
        write_tables()
        return 0
    try:
        rows = chosen_rows(flags)
        check_flags(flags, rows)
    except OotdError as error:
        parser.error(str(error))
    if flags.list:
        print(*rows, sep="\n")
        return 0
    verdicts = run(rows, flags)
    print(report.table(verdicts))
    if flags.heuristic:
        print(f"The heuristic was {flags.heuristic}. The records are of relaxed_plan.")
    if flags.record and not flags.short:
        write_tables()
    return 0 if all(verdict.passed for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
