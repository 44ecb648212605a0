import filelock
import pytest
import torch
from short_runs import train_scripted


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="leave out slow tests and those that compile games"
    )


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        return "game_cache" in item.fixturenames or item.get_closest_marker("slow")

    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture(autouse=True)
def one_thread():
    """Small tensors run faster so, above all on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def common_folder(pytestconfig, tmp_path_factory):
    """One for the whole test run. Each xdist worker's own folder lies in it."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if hasattr(pytestconfig, "workerinput") else base


@pytest.fixture(scope="session")
def made_once(common_folder):
    """`made_once(name, make)` gives a path that one worker has called `make` with. Only read it."""

    def obtain(name, make):
        path, done = common_folder / name, common_folder / f"{name}.done"
        with filelock.FileLock(common_folder / f"{name}.lock"):
            if not done.exists():
                make(path)
                done.touch()
        return path

    return obtain


@pytest.fixture(scope="session")
def game_cache(common_folder):
    """An empty cache for the whole test run, so that the user's own is neither read nor filled."""
    folder = common_folder / "game cache é"
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def scripted_run(made_once):
    """The folder of a smoke run that has learned the scripted games."""
    settings = {"env_steps": 1200, "games": {"moves": 12}, "learning": {"episode_moves": 15}}
    return made_once("scripted run é", lambda folder: train_scripted(folder, settings))
