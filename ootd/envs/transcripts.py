"""Episodes as JSON Lines (docs/transcripts.md)."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ootd.envs import answers, log_files
from ootd.envs.answers import BadAnswer
from ootd.envs.episode import Episode, Step
from ootd.envs.protocol import Game
from ootd.envs.referee import Referee, near_miss
from ootd.errors import OotdError
from ootd.text import limits
from ootd.text.normalise import normalise_phrase
from ootd.text.schema import Schema

_ENDINGS = "won", "lost", "terminated", "truncated"


class _LogLine(NamedTuple):
    where: str
    fields: dict[str, Any]


def write(path: Path, episodes: Iterable[Sequence[Step]], schema: Schema | None = None) -> None:
    """A game whose facts record its goal needs its `schema`, by which the two are told apart."""
    lines: list[str] = []
    for number, episode in enumerate(episodes):
        steps = [step.with_goal_apart(schema) for step in episode]
        has_goal = any(step.goal for step in steps)
        lines += (json.dumps({"episode": number} | _fields(step, has_goal)) for step in steps)
    log_files.write(path, lines)


def _fields(step: Step, has_goal: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"command": step.action, "reward": step.reward}
    if step.opens:  # a TextWorld game may have no points, or unlimited points
        fields = {"max_score": step.max_score} if 0 < step.max_score < math.inf else {}
    fields |= {"text": step.text, "admissible_commands": step.commands}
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
    episodes = [episode for file in files for episode in _episodes(file)]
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


def _episodes(path: Path) -> list[Episode]:
    episodes = [
        Episode(Game("train", number, lines[0].where), _steps(lines))
        for number, lines in enumerate(_by_episode(path))
    ]
    if not any(episode.moves for episode in episodes):
        raise OotdError(f"{path} has no move. A transcript has one line of JSON for each step.")
    return episodes


def _by_episode(path: Path) -> list[list[_LogLine]]:
    episodes: list[list[_LogLine]] = []
    playing: dict[str, list[_LogLine]] = {}
    for number, content in log_files.lines(path):
        with _at(where := f"{path}, line {number}"):
            fields = _object(content)
            label = str(fields.get("episode"))
            if "command" not in fields:
                playing[label] = []
                episodes.append(playing[label])
            elif label not in playing:
                raise BadAnswer("it has a command, but no line without one opens its episode")
            playing[label].append(_LogLine(where, fields))
    return episodes


def _object(line: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadAnswer("it is not UTF-8. Save the file as plain UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise BadAnswer(f"it is not JSON ({cause}). Put each step on one line") from None
    if not isinstance(fields, dict):
        raise BadAnswer(f"it must be a JSON object, not {type(fields).__name__}")
    info = fields["info"] if isinstance(fields.get("info"), dict) else {}
    inner = {key: value for key, value in info.items() if key != "episode"}  # Gymnasium's totals
    return answers.checked_info(inner) | answers.checked_info(fields)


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
        foreign = normalise_phrase(command) not in map(normalise_phrase, steps[-1].commands)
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
