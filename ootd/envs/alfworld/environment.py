"""ALFWorld's games as an `Environment`, with the facts that their player can know."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from alfworld.info import ALFRED_PDDL_PATH, ALFRED_TWL2_PATH

from ootd.envs.alfworld.engine import Engine, Names
from ootd.envs.alfworld.game_file import annotations, read_game
from ootd.envs.alfworld.tasks import TASK, TREATED, as_task, goal_of
from ootd.envs.protocol import Answer, Info
from ootd.errors import OotdError
from ootd.text.schema import AT, IS, PLAYER

_LIDS = {"openobject": "open", "closeobject": "closed"}
_LOOKS = "gotolocation", "openobject", "examinereceptacle"
_TODAYS, _ANNOTATED = 0.6, 0.5  # shares of training episodes


class AlfworldEnv:
    """If it is `varied`, the seeds go round the games, and each round words them anew: most in
    today's words, and half with an annotator's wording of the task."""

    def __init__(
        self, paths: Sequence[Path], varied: bool = False, annotated: bool = False
    ) -> None:
        self._paths, self._varied, self._annotated = paths, varied, annotated
        self._engine = Engine()

    def reset(self, *, seed: int) -> tuple[str, Info]:
        path = self._paths[seed % len(self._paths)]
        game, random = read_game(path), Random(seed)
        if self._varied and random.random() < _TODAYS:
            game = in_todays_words(game)
        text = self._engine.start(game)
        if self._annotated or (self._varied and random.random() < _ANNOTATED):
            tasks = annotations(path)
            if self._annotated and not tasks:
                raise OotdError(f"{path.with_name('traj_data.json')} has no annotator's wording.")
            if tasks:
                task = random.choice(tasks) if self._varied else tasks[0]
                text = TASK.sub(lambda _: as_task(task), text)
        self._goal = goal_of(game["pddl_problem"])
        places = {place for place, _ in self._engine.facts("receptacleatlocation")}
        self._facts = {(place, IS, "unsearched") for place in places}
        self._lamps = {lamp for (lamp,) in self._engine.facts("toggleable")}
        return text, self._info()

    def step(self, command: str) -> Answer:
        text, action = self._engine.step(command)
        if action:
            self._note(action, text)
        won = self._engine.won
        return text, float(won), won, False, self._info() | {"won": won}

    def _info(self) -> dict[str, object]:
        here = {place for who, way, place in self._facts if (who, way) == (PLAYER, AT)}
        lamps = (thing for thing, _, place in self._facts if thing in self._lamps and place in here)
        facts = self._facts.union((PLAYER, "near", lamp) for lamp in lamps)
        return {"admissible_commands": self._engine.commands, "facts": facts, "goal": self._goal}

    def _note(self, action: Names, text: str) -> None:
        name, first, second, *_ = *action, "", ""
        if name == "gotolocation":
            self._put(PLAYER, AT, first)
        elif name in ("pickupobject", "putobject"):
            self._put(first, "in", second if name == "putobject" else PLAYER)
        elif name == "toggleobject":
            self._facts.add((first, IS, "used"))
        elif name in TREATED:
            undone = () if name == "cleanobject" else ("hot", "cool")
            self._set(first, TREATED[name], *undone)
        for lid in _LIDS.values():
            if _LIDS.get(name) == lid or (name in _LOOKS and f"{first} is {lid}" in text):
                self._set(first, lid, *_LIDS.values())
        if name in _LOOKS and (first, IS, "closed") not in self._facts:
            self._set(first, "searched", "unsearched")
            for thing, place in self._engine.facts("inreceptacle"):
                if place == first and (thing, "in", PLAYER) not in self._facts:
                    self._facts.add((thing, "in", place))  # the engine may have it in two

    def _put(self, thing: str, relation: str, place: str) -> None:
        self._facts = {fact for fact in self._facts if fact[:2] != (thing, relation)}
        self._facts.add((thing, relation, place))

    def _set(self, thing: str, state: str, *others: str) -> None:
        self._facts.difference_update((thing, IS, other) for other in others)
        self._facts.add((thing, IS, state))


def in_todays_words(game: dict[str, str]) -> dict[str, str]:
    """The game with the rules and the grammar that the installed package has."""
    task = TASK.search(game["grammar"])
    grammar = Path(ALFRED_TWL2_PATH).read_text("utf-8")
    worded = TASK.sub(lambda unknown: (task or unknown)[0], grammar)
    return game | {"pddl_domain": Path(ALFRED_PDDL_PATH).read_text("utf-8"), "grammar": worded}
