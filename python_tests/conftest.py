import pytest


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


@pytest.fixture(scope="session")
def game_cache(pytestconfig, tmp_path_factory):
    """An empty cache for the whole test run, so that the user's own is neither read nor filled."""
    base = tmp_path_factory.getbasetemp()
    if hasattr(pytestconfig, "workerinput"):  # each xdist worker's folder lies in that of the run
        base = base.parent
    folder = base / "game cache é"
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield folder
