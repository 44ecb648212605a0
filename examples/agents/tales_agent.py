"""In a checkout of TALES: python benchmark.py --agent tales_agent.py ootd --envs TWCookingLevel1"""

from argparse import ArgumentParser
from typing import Any

import tales
from tales.agent import register

import ootd


class OotdAgent(tales.Agent):
    def __init__(self, ootd_run: str, **others: Any) -> None:
        self._run, self._agent = ootd_run, ootd.load(ootd_run)

    @property
    def uid(self) -> str:
        return "ootd_" + self._run.replace("/", "_")

    @property
    def params(self) -> dict[str, str]:
        return {"run": self._run}

    def reset(self, obs: str, info: dict[str, Any], env: str | None = None) -> None:
        self._agent.reset()

    def act(self, obs: str, reward: float, done: bool, info: dict[str, Any]) -> tuple[str, Any]:
        text = obs.rpartition("-= Restarting =-")[2]  # before that stands the lost game's end
        command = self._agent.act(text, info.get("admissible_commands") or None)
        return command, {"prompt": None, "response": None, "nb_tokens": 0}


def add_arguments(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("--ootd-run", default="cooking", help="a run folder, or household")
    return parser


register("ootd", "Plans with a learned world model.", OotdAgent, add_arguments)
