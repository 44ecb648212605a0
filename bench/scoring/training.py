"""Runs of `ootd train`, and the other commands of `ootd` that rows need."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import own_games
import tomli_w
from filelock import FileLock

from ootd.errors import OotdError
from ootd.files import write_whole
from ootd.store.run_folder import RunFolder
from scoring.episodes import Figures
from scoring.logs import Logs
from scoring.options import ROOT, NotRun, Options

_DIAGNOSED = "random_score", "works", "beliefs", "broken_rules", "held_out_logs"


@dataclass(frozen=True)
class Training:
    name: str
    """Of its folder. Several rows may share a run."""
    flags: str
    settings: dict[str, Any] = field(default_factory=dict)
    """The content of its --config file."""
    generator: str = ""
    """Of the games that are made for --games."""
    transcripts: str = ""
    """The flags of an evaluation of `cooking`, whose episodes are all that it trains on."""
    logs: Logs | None = None
    on_alfworld: bool = False
    """Its --games are those of the suite's --alfworld."""

    def folder(self, options: Options) -> Path:
        return options.runs / self.name

    def is_finished(self, options: Options) -> bool:
        return (self.folder(options) / "results.json").exists()

    def run(self, options: Options) -> None:
        """A stopped run goes on, and a finished one is scored again."""
        if self.on_alfworld and options.alfworld is None:
            raise NotRun("it needs --alfworld")
        folder = self.folder(options)
        logs = self.logs.gather(options.runs / f"{self.name}-logs", options) if self.logs else []
        config = options.runs / f"{self.name}.toml"
        write_whole(config, tomli_w.dumps(self.settings))
        arguments = ["train", *self.flags.split(), "--config", config, "--out", folder]
        if (folder / "config.toml").exists():
            arguments.append("--resume")
        else:
            write_whole(self._commit_file(options), options.commit)
        if self.generator:
            arguments += ["--games", self._make_games(options)]
        if self.on_alfworld:
            arguments += ["--games", options.alfworld]
        if self.transcripts:
            arguments += ["--transcripts", self._make_transcripts(options)]
        if logs:
            arguments += ["--transcripts", *logs]
        usage = call_ootd(arguments, options.runs / f"{self.name}.log")
        write_whole(self._usage_file(options), json.dumps(usage))

    def results(self, options: Options) -> dict[str, Any]:
        return json.loads((self.folder(options) / "results.json").read_bytes())

    def valid_curve(self, options: Options) -> list[list[float]]:
        """The real steps and the score on `valid` at each checkpoint."""
        lines = (self.folder(options) / "metrics.jsonl").read_bytes().splitlines()
        metrics = [json.loads(line) for line in lines]
        return [[line["env_steps"], line["valid"]] for line in metrics if "valid" in line]

    def figures(self, options: Options) -> Figures:
        """The commit is the one that began the run, which may not be the one that scores it."""
        results = self.results(options)
        seconds = results["wall_seconds"] - results["seconds"]["making games"]
        commit = self._commit_file(options)
        diagnosis, page = results.get("diagnosis", {}), RunFolder(self.folder(options)).facts
        return {
            "env_steps": results["env_steps"],
            "minutes": seconds / 60,
            "commit": commit.read_text() if commit.exists() else None,
            **{key: diagnosis[key] for key in _DIAGNOSED if key in diagnosis},
            **({"page": page.read_text(encoding="utf-8")} if page.exists() else {}),
        }

    def cost(self, options: Options) -> Figures:
        finding = {"finding_seconds": self.results(options)["seconds"]["finding facts"]}
        return finding | json.loads(self._usage_file(options).read_bytes())

    def _usage_file(self, options: Options) -> Path:
        return options.runs / f"{self.name}.usage"

    def _commit_file(self, options: Options) -> Path:
        return options.runs / f"{self.name}.commit"

    def _make_games(self, options: Options) -> Path:
        folder = games_folder(self.generator, options)
        with FileLock(f"{folder}.lock"):  # other runs may train on the same games
            own_games.make_splits(self.generator, folder)
        return folder

    def _make_transcripts(self, options: Options) -> Path:
        path = options.runs / f"{self.name}.jsonl"
        if not path.exists():
            arguments = ["evaluate", "cooking", *self.transcripts.split(), "--transcripts"]
            call_ootd([*arguments, path], options.runs / f"{self.name}.log")
        return path


def games_folder(generator: str, options: Options) -> Path:
    return options.runs / f"{generator}-games"


def call_ootd(arguments: Sequence[object], log: Path) -> Figures:
    """From the repository's top folder, where the example worlds are found. Gives what it used."""
    words = [str(argument) for argument in arguments]
    with log.open("ab") as output:
        command = [sys.executable, "-m", "ootd", *words]
        with subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise OotdError(f"ootd {shlex.join(words[:3])} ... failed. {log} has what it said.")
    return {"cpu_seconds": usage.ru_utime + usage.ru_stime, "megabytes": usage.ru_maxrss // 1024}
