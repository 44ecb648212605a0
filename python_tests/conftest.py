import pytest


@pytest.fixture(scope="session")
def game_cache(tmp_path_factory):
    """An empty cache for the whole test run, so that the user's own is neither read nor filled."""
    folder = tmp_path_factory.mktemp("game cache é")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield folder
