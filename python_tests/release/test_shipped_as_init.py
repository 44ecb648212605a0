"""`--init` with a shipped agent, on TextWorld's games and on another world."""

import re

import pytest
from stand_ins import use_no_workers

import ootd
from ootd.store.run_folder import RunFolder

STILL = {
    "env_steps": 40,
    "checkpoints": 1,
    "scored": ["dyna-q"],
    "games": {"train": 2, "held_out": 1, "moves": 3},
    "learning": {"learning_rate": 0.0, "updates_per_step": 0.05, "seats": 2, "episode_moves": 8},
}
"""Its rate is 0, so its weights stay as it took them."""


def rows_of_words(weights, words):
    table = weights.tensors["dynamics.sentences.words.table"]
    return table[[weights.vocabulary.word_index[word] for word in words]].tolist()


@pytest.mark.parametrize(
    ("name", "world", "least"),
    [
        ("cooking", {"level": 1}, 95),
        ("cooking", {"env": "frozen_worlds:Shed"}, 40),
        ("household", {"level": 1}, 40),
        ("household", {"env": "frozen_worlds:Shed"}, 40),
    ],
)
def test_a_new_run_takes_over_a_shipped_agents_sizes_and_words(
    name, world, least, game_cache, tmp_path, monkeypatch, capsys
):
    use_no_workers(monkeypatch)
    run = ootd.fit(init=name, config=STILL, out=tmp_path / "run", **world)
    said = " ".join(capsys.readouterr().out.split())
    share = int(re.search(rf"(\d+)% of the weights start from {name}", said)[1])
    assert share > least
    now, then = RunFolder(run).read_weights(), RunFolder.named(name).read_weights()
    for size in ("width", "state_size", "vocabulary", "graph_layers", "mixing_size"):
        assert getattr(now.config.model, size) == getattr(then.config.model, size)
    assert now.config.preset == "default"
    assert now.config.model.network == "main"
    assert rows_of_words(now, ["open", "take"]) == rows_of_words(then, ["open", "take"])
