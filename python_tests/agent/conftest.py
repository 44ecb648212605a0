import pytest
import torch

from ootd.cli import main


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def smoke_run(game_cache, tmp_path_factory):
    """The folder of one smoke run, made by the command line."""
    folder = tmp_path_factory.mktemp("runs") / "my run é"
    main(
        ["train", "--preset", "smoke", "--level", "0", "--env-steps", "1200", "--out", str(folder)]
    )
    return folder
