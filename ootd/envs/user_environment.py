"""A user's own environment, with each of its answers checked (docs/own-world.md)."""

import copy
import os
import pkgutil
import random
import sys
import traceback
import weakref
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from typing import Any, NamedTuple

from numpy.random import BitGenerator, mtrand

from ootd.envs.answers import BadAnswer
from ootd.envs.protocol import Answer, Info
from ootd.envs.referee import Referee
from ootd.errors import OotdError
from ootd.settings.games import Split
from ootd.text.normalise import normalise_phrase

UserFactory = Callable[[str], Any] | str
"""A function from a split to an environment, or its name as `package.module:factory`."""
SHARES_STATE = "Make a new environment at each call of the factory, as many are played at once"
REPEATS_SEEDS = "Draw all that is random from the seed, and set all state anew in reset"
_in_use: weakref.WeakValueDictionary[int, "UserEnvironment"] = weakref.WeakValueDictionary()
"""By the `id` of the user's object."""


class EnvironmentRaised(OotdError):
    """The user's code raised an error, or gave an answer that breaks the rules."""


class _Globals(NamedTuple):
    """The state of the whole process that an environment may change."""

    folder: str
    python_random: Any
    numpy_random: BitGenerator

    @staticmethod
    def now() -> "_Globals":
        return _Globals(os.getcwd(), random.getstate(), mtrand.get_bit_generator())

    def restore(self) -> None:
        os.chdir(self.folder)
        random.setstate(self.python_random)
        mtrand.set_bit_generator(self.numpy_random)


class UserEnvironment:
    """An `Environment`. Any error names the game, and has the traceback of the user's code.

    Each has a working directory and global random generators of its own.
    """

    def __init__(self, factory: UserFactory, split: Split) -> None:
        self._split, self._where = split, f"in making the {split} environment"
        self._game, self._spellings = "", dict[str, str]()
        self._openings: dict[int, int] = {}  # their hashes, by seed
        self._has_facts: bool | None = None
        make = _imported(factory) if isinstance(factory, str) else factory
        self._globals = copy.deepcopy(_Globals.now())
        with self._running():
            self._env: Any = make(split)
            if not all(callable(getattr(self._env, name, None)) for name in ("reset", "step")):
                kind = type(self._env).__name__
                raise BadAnswer(f"the factory gave a {kind}, which lacks reset or step")
            layers = [*_layers(self._env)]
            if _in_use.setdefault(id(layers[-1]), self) is not self:
                raise BadAnswer(f"the factory gave the same object twice. {SHARES_STATE}")
            if callable(close := getattr(self._env, "close", None)):
                weakref.finalize(self, close)
            self.size = next((len(layer) for layer in layers if isinstance(layer, Sized)), None)
            """How many games it has, or None if any seed is one."""

    def reset(self, *, seed: int) -> tuple[str, Info]:
        self._game = f"game {seed} of {self._split}"
        self._where = f"at the start of {self._game}"
        with self._running():
            self._referee = Referee(*_parts(self._env.reset(seed=seed), "reset", "text, info"))
            text, info = self._referee.opening
            if self._openings.setdefault(seed, hash(text)) != hash(text):
                raise BadAnswer(f"its seed does not repeat, as the text is new. {REPEATS_SEEDS}")
            if self._has_facts not in (None, "facts" in info):
                raise BadAnswer("it has facts in some games only. Give them in all or none")
        self._has_facts = "facts" in info
        self._note_spellings(info)
        return text, info

    def step(self, command: str) -> Answer:
        """A command that the agent has spelt in lower case is sent as the game spells it."""
        self._where = f"on {command!r} in {self._game}"
        with self._running():
            given = self._env.step(self._spellings.get(command, command))
            shape = "text, reward, terminated, truncated, info"
            answer = self._referee.answer(*_parts(given, "step", shape))
        self._note_spellings(answer[-1])
        return answer

    def _note_spellings(self, info: Info) -> None:
        commands = info["admissible_commands"]
        self._spellings = {normalise_phrase(command): command for command in commands}
        self._spellings |= {command: command for command in commands}

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Run the user's code with its own globals, and turn its errors into ours."""
        ours = _Globals.now()
        self._globals.restore()
        try:
            yield
        except BadAnswer as error:
            raise EnvironmentRaised(f"Your environment is wrong {self._where}: {error}.") from None
        except (Exception, SystemExit) as error:
            raise _failure(error, self._where) from error
        finally:
            self._globals = _Globals.now()
            ours.restore()


def _layers(env: Any) -> Iterator[Any]:
    """Gymnasium's wrappers from the outside in, and then the environment itself."""
    yield env
    while getattr(env, "unwrapped", env) is not env:
        yield (env := getattr(env, "env", env.unwrapped))


def _failure(error: BaseException, where: str) -> EnvironmentRaised:
    """The traceback is in the message, as that is all that comes back from a worker."""
    report = traceback.TracebackException.from_exception(error)
    ours = __file__, pkgutil.__file__, "contextlib.py", "importlib"
    report.stack[:] = [
        frame for frame in report.stack if not any(name in frame.filename for name in ours)
    ]
    summary = traceback.format_exception_only(error)[-1].strip()
    return EnvironmentRaised(
        f"Your environment failed.\n{''.join(report.format())}It raised {summary:.200} {where}. "
        "Mend that. A run that has a checkpoint goes on from it with --resume."
    )


def _imported(name: str) -> Any:
    """As `python -m` would, it looks in the current folder too."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    module, _, path = name.partition(":")
    try:
        found = pkgutil.resolve_name(f"{module}:")
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise OotdError(
                f"There is no module {module!r}. Give its name without .py, and run from its "
                "folder or install it."
            ) from None
        raise _failure(error, f"as {module} was imported") from error
    for part in path.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        raise OotdError(f"The module {module} has no function or class {path!r}.")
    return found


def _parts(answer: object, method: str, shape: str) -> Any:
    if not isinstance(answer, tuple | list) or len(answer) != shape.count(",") + 1:
        given = f"{len(answer)} values" if isinstance(answer, tuple) else type(answer).__name__
        raise BadAnswer(f"{method} must give ({shape}), and gave {given}")
    return answer
