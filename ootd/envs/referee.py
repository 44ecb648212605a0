"""The rules that an episode keeps to, whether an environment plays it or a transcript has it."""

import re
from collections.abc import Mapping
from typing import Any

from ootd.envs import answers
from ootd.envs.answers import BadAnswer
from ootd.envs.protocol import Answer, Info

_ROUNDING = 1e-4  # the share of `max_score` by which a sum of rewards may be off
_OTHER_WORDS = {
    "command": {"action", "cmd"},
    "admissible_commands": {"admissibleactions", "validactions", "candidates"},
    "reward": {"rewards", "score", "points"},
    "terminated": {"done", "isdone", "terminal", "gameover"},
    "won": {"win", "success", "issuccess", "haswon"},
    "lost": {"lose", "haslost"},
    "max_score": {"maxreward", "maxpoints"},
}


def near_miss(given: Mapping[str, Any], key: str) -> str | None:
    """If `key` is missing, a given key that seems to be meant for it, such as `done`."""
    alike = {key.replace("_", ""), *_OTHER_WORDS.get(key, ())}
    misses = (other for other in given if re.sub(r"[\W_]", "", other.lower()) in alike)
    return None if key in given else next(misses, None)


class Referee:
    """Checks each answer of one episode, and gives it with `won` and `lost` filled in."""

    def __init__(self, text: object, info: object, is_scored: bool = True) -> None:
        """An episode that is not scored needs no candidates, and no `max_score` unless its wins
        are to be guessed.
        """
        given = answers.checked_info(info)
        for key in ("max_score", "facts", "goal"):
            miss = near_miss(given, key)
            if miss and not (key == "max_score" and answers.is_true(given[miss])):  # 1 is assumed
                raise BadAnswer(f"the key {miss} is not read. Call it {key}")
        self._max_score = answers.checked_number(given.get("max_score", 1), "max_score")
        if self._max_score <= 0:
            raise BadAnswer(f"max_score must be above 0, not {given['max_score']}")
        self._has_limit, self._points = is_scored or self._max_score != 1, 0.0
        miss = near_miss(given, "admissible_commands")
        self._has_candidates = is_scored or bool(miss) or "admissible_commands" in given
        self._info = self._read(given, may_be_empty=False)
        self.opening = answers.checked_text(text), self._info

    def answer(
        self,
        text: object,
        reward: object,
        terminated: object,
        truncated: object,
        info: object,
        is_final: bool = False,
    ) -> Answer:
        """`is_final`: no answer follows, whether or not this one says so."""
        given = answers.checked_info(info)
        gain = answers.checked_number(reward, "the reward")
        terminated = answers.checked_flag(terminated, "terminated")
        truncated = answers.checked_flag(truncated, "truncated")
        self._add(gain, decides=terminated and "won" not in given and not given.get("lost"))
        won, lost = self._ending(given, gain, terminated)
        is_over = terminated or truncated or won or lost
        if not is_over:
            _refuse_near_miss(given, "terminated", "terminated, or truncated for a time limit")
            _refuse_near_miss(given, "truncated", "truncated")
        if (is_over or is_final) and not won:
            _refuse_near_miss(given, "won", "won")
        if not lost:
            _refuse_near_miss(given, "lost", "lost")
        if is_over:
            given.setdefault("admissible_commands", ())
        checked = self._read(given, may_be_empty=is_over or is_final)
        if ("facts" in checked) != ("facts" in self._info) and ("facts" in checked or not is_over):
            raise BadAnswer("the episode has facts at some steps only. Give them at all or none")
        self._info = {**self._info, **checked, "won": won, "lost": lost}
        return answers.checked_text(text), gain, terminated or won or lost, truncated, self._info

    def _read(self, given: Mapping[str, Any], may_be_empty: bool) -> Info:
        if not self._has_candidates:
            if given.get("admissible_commands"):
                raise BadAnswer("it has admissible_commands, and its episode's opening has none")
            given, may_be_empty = {**given, "admissible_commands": ()}, True
        if "admissible_commands" not in given:
            keys = ", ".join(given) or "none"
            raise BadAnswer(f"the key admissible_commands is missing (the keys are: {keys:.200})")
        commands = answers.checked_commands(given["admissible_commands"])
        if not commands and not may_be_empty:
            raise BadAnswer("admissible_commands is empty, although the game goes on")
        graphs = {
            key: answers.checked_graph(given[key], key) for key in ("facts", "goal") if key in given
        }
        return {"admissible_commands": commands, "max_score": self._max_score, **graphs}

    def _add(self, gain: float, decides: bool) -> None:
        """Add a reward. A sum that `decides` whether the game was won must fit `max_score`."""
        self._points += gain
        if (self._has_limit or decides) and self._points > (1 + _ROUNDING) * self._max_score:
            raise BadAnswer(
                f"the rewards add up to {self._points:g}, and max_score is {self._max_score:g}. "
                "Give the most that a game can pay as max_score, with its opening. And give each "
                "step's gain as its reward, not the score so far"
            )

    def _ending(self, given: Mapping[str, Any], gain: float, terminated: bool) -> tuple[bool, bool]:
        """Won and lost. An end that pays less than `max_score` counts as neither."""
        told = {
            key: answers.checked_flag(given[key], key) for key in ("won", "lost") if key in given
        }
        has_all = gain > 0 and max(gain, self._points) >= (1 - _ROUNDING) * self._max_score
        won = told.get("won", terminated and has_all and not told.get("lost"))
        lost = told.get("lost", terminated and not won and (gain <= 0 or "won" in told))
        if won and lost:
            raise BadAnswer("won and lost are both true")
        return won, lost


def _refuse_near_miss(given: Mapping[str, Any], key: str, cure: str) -> None:
    if (miss := near_miss(given, key)) and answers.is_true(given[miss]):
        raise BadAnswer(f"the key {miss} is true, and is not read. Give {cure}")
