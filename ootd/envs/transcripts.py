"""Logged episodes, which are written as JSON Lines (docs/transcripts.md)."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ootd.envs import answers, dialogues, log_files
from ootd.envs.answers import BadAnswer
from ootd.envs.episode import Episode, Step
from ootd.envs.protocol import Game
from ootd.envs.referee import Referee, near_miss
from ootd.errors import OotdError
from ootd.text import limits
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import Schema

_ENDINGS = "won", "lost", "terminated", "truncated"
_MAX_DEPTH = 2  # of lists: episodes, and their steps


class _LogLine(NamedTuple):
    where: str
    fields: dict[str, Any]


def write(path: Path, episodes: Iterable[Sequence[Step]], schema: Schema | None = None) -> None:
    """A game whose facts record its goal needs its `schema`, by which the two are told apart."""
    lines: list[str] = []
    for number, episode in enumerate(episodes):
        steps = [step.with_goal_apart(schema) for step in episode]
        has_goal = any(step.goal for step in steps)
        fields = (_fields(step, has_goal, bool(steps[0].commands)) for step in steps)
        lines += (json.dumps({"episode": number} | line) for line in fields)
    log_files.write(path, lines)


def _fields(step: Step, has_goal: bool, has_candidates: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"command": step.action, "reward": step.reward}
    if step.opens:  # a TextWorld game may have no points, or unlimited points
        fields = {"max_score": step.max_score} if 0 < step.max_score < math.inf else {}
    fields["text"] = step.text
    if has_candidates:
        fields["admissible_commands"] = step.commands
    elif step.foreign:
        fields["rejected"] = True
    if step.graph is not None:
        fields["facts"] = sorted(step.graph)
    if has_goal:
        fields["goal"] = sorted(step.goal)
    if step.ended:
        fields |= {"terminated": True, "won": step.won, "lost": step.lost}
    elif step.last:
        fields["truncated"] = True
    return fields


def read(paths: Iterable[Path]) -> list[Episode]:
    """Each path is a file, a pipe or a folder of files."""
    files = [file for path in paths for file in log_files.find(path)]
    return _alike([e for file in files for e in _episodes(log_files.records(file), str(file))])


def from_python(given: Iterable[object]) -> list[Episode]:
    """Each episode is a list of steps, or anything else that a line of a file may hold."""
    records = ((f"transcripts[{number}]", episode) for number, episode in enumerate(given))
    return _alike(_episodes(records, "transcripts"))


def _alike(episodes: list[Episode]) -> list[Episode]:
    if len({episode.steps[0].graph is None for episode in episodes}) > 1:
        bare = next(episode for episode in episodes if episode.steps[0].graph is None)
        raise OotdError(
            f"{bare.game.name}: it has no facts, where other episodes do. Give them in all or none."
        )
    return episodes


@contextmanager
def _at(where: str) -> Iterator[None]:
    try:
        yield
    except BadAnswer as error:
        raise OotdError(f"{where}: {error}.") from None


def _episodes(records: Iterable[tuple[str, object]], source: str) -> list[Episode]:
    episodes = [
        Episode(Game("train", number, lines[0].where), _steps(lines))
        for number, lines in enumerate(_by_episode(records))
    ]
    if not any(episode.moves for episode in episodes):
        raise OotdError(f"{source} has no move. An episode has an opening, and then commands.")
    return episodes


def _by_episode(records: Iterable[tuple[str, object]]) -> list[list[_LogLine]]:
    episodes: list[list[_LogLine]] = []
    playing: dict[str, list[_LogLine]] = {}
    for line in (line for record in records for line in _lines(*record)):
        label = str(line.fields.get("episode"))
        if "command" not in line.fields:
            playing[label] = []
            episodes.append(playing[label])
        elif label not in playing:
            with _at(line.where):
                raise BadAnswer("it has a command, but no line without one opens its episode")
        playing[label].append(line)
    return episodes


def _lines(where: str, record: object, depth: int = 0) -> Iterator[_LogLine]:
    """Of a step, a dialogue, or a list of either."""
    with _at(where):
        is_text = isinstance(record, str)
        dialogue = dialogues.from_react(record) if is_text else dialogues.from_record(record)
        if dialogue is not None:
            for number, fields in enumerate(dialogue):
                yield _LogLine(f"{where}, move {number}" if number else where, fields)
        elif isinstance(record, list | tuple) and depth < _MAX_DEPTH:
            for number, item in enumerate(record, 1):
                lines = [*_lines(f"{where}, item {number}", item, depth + 1)]
                if lines and number == 1 and "command" in lines[0].fields:
                    raise BadAnswer("it begins with a command. Begin it with the opening's text")
                yield from lines
        else:
            yield _LogLine(where, _fields_of(record))


def _fields_of(step: object) -> dict[str, Any]:
    if not isinstance(step, Mapping):
        raise BadAnswer(f"it must be a JSON object, not {type(step).__name__}")
    info = step["info"] if isinstance(step.get("info"), dict) else {}
    inner = {key: value for key, value in info.items() if key != "episode"}  # Gymnasium's totals
    return answers.checked_info(inner) | answers.checked_info(step)


def _steps(lines: Sequence[_LogLine]) -> list[Step]:
    where, earlier = lines[0]
    with _at(where):
        if (miss := near_miss(earlier, "command")) and earlier[miss]:
            raise BadAnswer(f"the key {miss} is not read. Call it command")
        if any(earlier.get(key) for key in ("reward", *_ENDINGS)):
            raise BadAnswer("it has a reward or an ending, but no command")
        if earlier.get("max_score") in (0, math.inf):  # as for a TextWorld game with no points
            del earlier["max_score"]
        referee = Referee(_text(earlier), earlier, is_scored=False)
        steps = [Step.opening(*referee.opening)]
    for number, (where, fields) in enumerate(lines[1:], 2):
        with _at(where):
            if steps[-1].last:
                raise BadAnswer("its episode has ended. Open the next with a line with no command")
            command = answers.checked_text(fields["command"], "the command", limits.COMMAND)
            ends = fields.get("terminated", False), fields.get("truncated", False)
            given = _text(fields), _reward(fields, earlier), *ends, fields
            step = Step.answer(
                " ".join(command.split()), *referee.answer(*given, is_final=number == len(lines))
            )
            foreign = answers.checked_flag(fields.get("rejected", False), "rejected")
        if offered := steps[-1].commands:
            foreign = normalise_phrase(command) not in map(normalise_phrase, offered)
        steps.append(replace(step, foreign=foreign))
        earlier = fields
    return steps


def _text(fields: dict[str, Any]) -> object:
    if "text" not in fields:
        raise BadAnswer(f"the key text is missing (the keys are: {', '.join(fields):.200})")
    return fields["text"]


def _reward(fields: dict[str, Any], earlier: dict[str, Any]) -> object:
    """A key such as `score` is refused only where it has changed, and so hides a reward."""
    miss = near_miss(fields, "reward")
    if miss and fields[miss] and fields[miss] != earlier.get(miss):
        raise BadAnswer(f"the key {miss} is not read. Give what this step gained as reward")
    return fields.get("reward", 0)
