"""TextWorld's PDDL engine, less the work that it repeats. A test holds it equal to the stock one.

The stock engine translates a game twice at each start, and parses its templates at every step.
"""

import functools
import gzip
import hashlib
import io
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any
from unittest import mock

import fast_downward
import platformdirs
from alfworld.agents.utils.misc import Demangler
from textworld.envs.pddl import textgen
from textworld.envs.pddl.logic import GameLogic, PddlState
from textworld.generator.game import EntityInfo
from textworld.logic import Rule

from ootd.files import write_whole

_translate = fast_downward.pddl2sas
_logic = functools.lru_cache(1024)(GameLogic)
_parse_text = functools.lru_cache(4096)(textgen._parse_and_convert)
_parse_query = functools.cache(Rule.parse_conjunctive_query)
_SLOT = re.compile(r"\[?\{(\w+)[^}]*\}\]?")  # of a command's template
Names = tuple[str, ...]


@contextmanager
def _remembering() -> Iterator[None]:
    """The engine's own functions are put back afterwards, for whoever else uses it."""
    with (
        mock.patch.object(fast_downward, "pddl2sas", _translated),
        mock.patch.object(textgen, "_parse_and_convert", _parse_text),
        mock.patch.object(textgen, "copy_context", _copied),
        mock.patch.object(Rule, "parse_conjunctive_query", _parse_query),
        mock.patch.object(sys, "argv", ["translate", "domain", "task"]),  # which its modules parse
    ):
        yield


class Engine:
    """Plays one game at a time."""

    def __init__(self) -> None:
        self._library = fast_downward.load_lib()

    @_remembering()
    def start(self, game: Mapping[str, str]) -> str:
        """Gives the opening of a game, which is what its `game.tw-pddl` holds."""
        self._logic = _logic(game["pddl_domain"], game["grammar"])
        # Only the game is loaded, and not the second copy in which the engine's expert plans.
        library = mock.Mock(wraps=self._library, load_sas_replan=lambda _: None)
        self._state = PddlState(library, game["pddl_problem"], self._logic)
        self._state.downward_lib = self._library
        variables = {variable for fact in self._state.facts for variable in fact.arguments}
        self._things = {thing.name: EntityInfo(thing.name, thing.type) for thing in variables}
        demangler = Demangler(game_infos=self._things)
        for thing in self._things.values():
            thing.name = demangler.demangle_alfred_name(thing.id)
            thing.definite, thing.indefinite = "the", "a"
        self._list_actions()
        return self._derive("#intro#", {})

    @_remembering()
    def step(self, command: str) -> tuple[str, Names]:
        """The text, and the action that was taken: its name and what it names. Empty if none."""
        action = self._actions.get(command.strip())
        if action is None:
            return "Nothing happens.", ()
        self._state.apply(action)
        text = self._derive(action.feedback_rule, action.mapping)
        self._list_actions()
        things, places = self._bound(action.mapping), _SLOT.findall(action.command_template)
        return text, (action.name, *(things[place].name for place in places))

    @property
    def commands(self) -> list[str]:
        return sorted(self._actions)

    @property
    def won(self) -> bool:
        return bool(self._state.check_goal())

    def facts(self, predicate: str) -> list[Names]:
        """The names in each fact with that predicate."""
        return [
            tuple(self._things[thing.name].name for thing in fact.arguments)
            for signature, facts in self._state._facts.items()
            if signature.name == predicate
            for fact in facts
        ]

    def _list_actions(self) -> None:
        self._actions: dict[str, Any] = {}
        for action in self._state.all_applicable_actions():
            self._actions.setdefault(self._spell(action), action)

    def _spell(self, action: Any) -> str:
        """A list in a template, as in "go to [{r.name | ...}]", has only the action's own thing."""
        things = self._bound(action.mapping)
        return _SLOT.sub(lambda slot: things[slot[1]].name, action.command_template)

    def _bound(self, mapping: Mapping[Any, Any]) -> dict[str, Any]:
        """The thing that each of an action's placeholders stands for."""
        return {place.name: self._things[thing.name] for place, thing in mapping.items()}

    def _derive(self, rule: str, mapping: Mapping[Any, Any]) -> str:
        context = {"state": self._state, "facts": [], "mapping": mapping}
        context |= {"variables": self._bound(mapping), "entity_infos": self._things}
        return self._logic.grammar.derive(rule, context)


def _copied(context: dict[str, Any]) -> dict[str, Any]:
    return context | {name: dict(context[name]) for name in ("variables", "mapping")}


def _translated(
    domain: str, problem: str, verbose: bool, optimize: bool = False
) -> tuple[Any, str]:
    """The engine's `pddl2sas`, whose slow half is kept in the cache."""
    if optimize:
        return None, ""
    name = hashlib.sha256(f"{domain}\0{problem}".encode()).hexdigest()[:32]
    path = platformdirs.user_cache_path("ootd") / "alfworld" / f"{name}.sas.gz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, gzip.compress(_translate(domain, problem)[1].encode(), 3))
    return _task(domain, problem), gzip.decompress(path.read_bytes()).decode()


@functools.lru_cache(1024)
def _task(domain: str, problem: str) -> Any:
    from fast_downward.translate import normalize
    from fast_downward.translate.pddl_parser import lisp_parser, parsing_functions

    lists = (lisp_parser.parse_nested_list(text.split("\n")) for text in (domain, problem))
    with redirect_stdout(io.StringIO()):  # it warns of each fact that a game states twice
        task = parsing_functions.parse_task(*lists)
    normalize.normalize(task)
    return task
