"""A worker that dies or hangs is reported with its game, and none is left behind."""

import functools
import os
import signal
import time
from contextlib import closing

import pytest
from scripted import ScriptedGames

from ootd.envs import workers
from ootd.envs.pool import Pool
from ootd.errors import OotdError


def calling(function, patience):
    return closing(workers.Worker(functools.partial(functools.partial, function), patience))


def is_gone(process):
    with pytest.raises(ProcessLookupError):
        os.kill(process.pid, 0)
    return True


def test_the_game_on_which_a_worker_hangs_is_named():
    with calling(time.sleep, patience=1) as worker:
        worker.send([("hall.z8", 0), ("attic.z8", 600)])
        worker.receive()
        with pytest.raises(OotdError, match="no answer in 1 s on attic"):
            worker.receive()
    assert is_gone(worker._process)


def test_a_worker_that_is_frozen_is_ended(monkeypatch):
    with calling(signal.raise_signal, patience=1) as worker:
        worker.send([("hall.z8", signal.SIGCONT), ("attic.z8", signal.SIGSTOP)])
        worker.receive()
        monkeypatch.setattr(workers, "_GRACE", 0)
        with pytest.raises(OotdError, match="no answer in 1 s on attic"):
            worker.receive()
    assert is_gone(worker._process)


def test_a_failure_inside_an_environment_is_one_line():
    with calling(int, patience=5) as worker:
        worker.send([("attic.z8", "x\ny")])
        with pytest.raises(
            OotdError, match=r"^The environment failed on attic.z8 \(ValueError.*\.$"
        ):
            worker.receive()


def test_the_game_that_a_dead_worker_was_playing_is_named():
    games = ScriptedGames().splits["valid"][:2]
    with Pool(ScriptedGames().factory(facts=False), "valid", workers=2) as pool:
        pool.send(dict(enumerate(games)))
        pool.receive()
        pool._workers[1]._process.kill()
        pool._workers[1]._process.wait()
        pool.send({0: "look", 1: "look"})
        with pytest.raises(OotdError, match=f"status -9 on {games[1].name}"):
            pool.receive()
    assert all(is_gone(worker._process) for worker in pool._workers)
