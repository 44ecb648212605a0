"""Objects that live in processes of their own, so that TextWorld runs beside the learner."""

import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

from ootd.errors import OotdError

# A fresh interpreter, unlike `fork`, is safe after OpenMP has started. Unlike `spawn`, it does not
# import the caller's script, and Torch with it.
_BOOT = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from ootd.games.workers import _serve; _serve(int(sys.argv[1]))"
)


class Worker:
    """Calls `make()` in a new process, then calls the result with each request."""

    def __init__(self, make: Callable[[], Callable[[Any], Any]]) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C goes to the parent alone, which then closes the pipe
            )
        self.connection.send(make)

    def send(self, request: Any) -> None:
        try:
            self.connection.send(request)
        except ConnectionError:
            raise self._stopped() from None

    def receive(self) -> Any:
        try:
            answer = self.connection.recv()
        except (EOFError, ConnectionError):
            raise self._stopped() from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _stopped(self) -> OotdError:
        return OotdError(f"A game worker stopped with status {self._process.wait()}. Run again.")

    def close(self) -> None:
        """Let the worker finish its request, so that it leaves no partial files, and end it."""
        self.connection.close()
        try:
            self._process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _serve(descriptor: int) -> None:
    connection = Connection(descriptor)
    try:
        handle = connection.recv()()
        while True:
            connection.send(_answer(handle, connection.recv()))
    except (EOFError, ConnectionError, pickle.UnpicklingError):
        return  # the parent has finished or died


def _answer(handle: Callable[[Any], Any], request: Any) -> Any:
    try:
        return handle(request)
    except (OotdError, OSError) as error:
        return error
    except Exception:  # TextWorld's own errors do not all survive pickling
        return RuntimeError(traceback.format_exc())
