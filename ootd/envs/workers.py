"""Objects that live in processes of their own, so that games run beside the learner."""

import functools
import gc
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle
from multiprocessing.connection import Connection, Pipe
from typing import Any

from ootd.errors import OotdError

TIMEOUT = 120
_OURS = OotdError, OSError, MemoryError  # errors that are no fault of the game's
_GRACE = 20  # seconds for a worker to start, or to finish
_CURE = "Try again, with --resume for a run. If it happens again, start anew without that game."
# A fresh interpreter, unlike `fork`, is safe after OpenMP has started. Unlike `spawn`, it does not
# import the caller's script, and Torch with it.
_BOOT = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from ootd.envs.workers import _serve; _serve(int(sys.argv[1]))"
)
# TextWorld reads its UTF-8 files in the locale's encoding. Paths must keep the parent's bytes.
_UTF8 = ["-X", "utf8"] if sys.getfilesystemencoding() in ("ascii", "utf-8") else []
Request = tuple[str, *tuple[Any, ...]]
"""A game's name, for messages, and then the arguments of a call."""


class Worker:
    """Calls `make()` in a new process, then calls the result for each request.

    One that needs more than `timeout` seconds for a request is ended.
    """

    def __init__(self, make: Callable[[], Callable[..., Any]], timeout: int) -> None:
        self._connection, theirs = Pipe()
        self._timeout = timeout
        self._awaited: deque[str] = deque()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, *_UTF8, "-c", _BOOT, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C goes to the parent alone, which then closes the pipe
            )
        self._connection.send((make, timeout))

    def send(self, requests: Sequence[Request]) -> None:
        """Each request is answered by one `receive`."""
        self._awaited += (request[0] for request in requests)
        with suppress(ConnectionError):  # `receive` reports it
            self._connection.send([request[1:] for request in requests])

    def receive(self) -> Any:
        game = self._awaited.popleft()
        try:
            if not self._connection.poll(self._timeout + _GRACE):
                self._process.send_signal(signal.SIGKILL)
                raise _hung(game, self._timeout)
            answer = self._connection.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            if status == -signal.SIGALRM:
                raise _hung(game, self._timeout) from None
            raise OotdError(f"A worker stopped with status {status} on {game}. {_CURE}") from None
        if isinstance(answer, _OURS):
            raise answer
        if isinstance(answer, Exception):
            raise OotdError(f"The environment failed on {game} ({answer}). {_CURE}")
        return answer

    def close(self) -> None:
        """Let the worker finish its request, so that it leaves no partial files, and end it."""
        self._connection.close()
        try:
            self._process.wait(timeout=_GRACE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class LocalWorker:
    """Answers like a `Worker`, in this process. Only the main thread can be given a time limit."""

    def __init__(self, make: Callable[[], Callable[..., Any]], timeout: int) -> None:
        self._handle, self._timeout = make(), timeout
        self._requests: deque[Request] = deque()

    def send(self, requests: Sequence[Request]) -> None:
        self._requests += requests

    def receive(self) -> Any:
        game, *arguments = self._requests.popleft()
        if threading.current_thread() is not threading.main_thread():
            return self._handle(*arguments)
        try:
            with _interrupted_after(self._timeout):
                return self._handle(*arguments)
        except _OutOfTime:
            raise _hung(game, self._timeout) from None

    def close(self) -> None:
        self._requests.clear()


def run_each(
    function: str,
    requests: Sequence[Request],
    workers: int,
    timeout: int,
    report: Callable[[int, int], None],
) -> None:
    """Call `module:function` for each request. Only the workers import its module."""
    make = functools.partial(pkgutil.resolve_name, function)
    with ExitStack() as stack:
        started = []
        for share in range(min(workers, len(requests))):
            started.append(stack.enter_context(closing(Worker(make, timeout))))
            started[share].send(requests[share::workers])
        for done, worker in zip(range(len(requests)), cycle(started)):
            report(done, len(requests))
            worker.receive()


class _OutOfTime(BaseException):
    """Not an `Exception`, so that an environment does not catch it."""


@contextmanager
def _interrupted_after(seconds: int) -> Iterator[None]:
    """Raise `_OutOfTime` after that long. Any alarm of the caller's is restored afterwards."""

    def interrupt(*signalled: object) -> None:
        raise _OutOfTime

    handler, start = signal.signal(signal.SIGALRM, interrupt), time.monotonic()
    delay, interval = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        if delay:
            left = max(delay - (time.monotonic() - start), 1e-6)
            signal.setitimer(signal.ITIMER_REAL, left, interval)


def _hung(game: str, timeout: int) -> OotdError:
    return OotdError(
        f"The environment gave no answer in {timeout} s on {game}. If it is only slow, raise the "
        f"setting patience. {_CURE}"
    )


def _serve(descriptor: int) -> None:
    connection = Connection(descriptor)
    try:
        make, timeout = connection.recv()
        handle = make()
        gc.freeze()  # or the parent would wait while all that was imported is collected at exit
        while True:
            for arguments in connection.recv():
                connection.send(_answer(handle, arguments, timeout))
    except (EOFError, OSError, pickle.UnpicklingError):
        return  # the parent has finished or died


def _answer(handle: Callable[..., Any], arguments: Sequence[Any], timeout: int) -> Any:
    signal.alarm(timeout)  # ends this process even inside the interpreter, and with no parent left
    try:
        return handle(*arguments)
    except _OURS as error:
        return error
    except Exception as error:  # a game's own errors do not all survive pickling
        return RuntimeError(repr(error)[:500])
    finally:
        signal.alarm(0)
