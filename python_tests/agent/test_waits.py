"""How often a program would wait for a GPU, counted without one."""

import cottage
import numpy as np
import pytest
import torch
from pretend_gpu import DEVICE, pretend_gpu

from ootd.agents.table import new_player, new_tracker
from ootd.learning.batches import Batch
from ootd.world.transfer import on_host, send


@pytest.mark.parametrize(
    "work",
    [
        lambda values: values.sum().item(),
        lambda values: values.tolist(),
        lambda values: values[values > 1],
        lambda values: values.nonzero(),
        lambda values: values.repeat_interleave(values),
        lambda values: values.new_tensor([1]),
        lambda values: torch.tensor([1], device=values.device),
        lambda values: values[torch.tensor([0])],
    ],
)
def test_the_pretend_gpu_counts_each_kind_of_wait(work):
    with pretend_gpu() as counts:
        values = send(torch.arange(3), DEVICE)
        assert (counts["uploads"], counts["waits"]) == (1, 0)
        work(values)
    assert counts["waits"] == 1


def test_a_batch_is_sent_in_one_transfer_and_keeps_its_sizes_on_the_host():
    network, _ = cottage.untrained()
    moves, random = cottage.transitions()[1:], np.random.default_rng
    expected = Batch.of(moves, network, 0.3, random(0))
    with pretend_gpu() as counts:
        network.to(DEVICE).grammar()
        counts.clear()
        batch = Batch.of(moves, network, 0.3, random(0))
        assert batch.labels.rows.sizes == expected.labels.rows.sizes
        assert torch.equal(on_host(batch.steps).texts.words, expected.steps.texts.words)
        assert (counts["uploads"], counts["waits"]) == (1, 0)
        assert torch.equal(batch.labels.edges.cpu(), expected.labels.edges)
        assert torch.equal(batch.counts_errors.cpu(), expected.counts_errors)


@pytest.mark.parametrize(("kind", "limit"), [("earlier", 9), ("main", 21)])
def test_an_update_seldom_waits(kind, limit):
    """The main network's command head waits for each argument, in its loss and in imagination."""
    learning = {"imagine_after": 0, "batch_size": 8}
    network, config = cottage.untrained("default", model={"network": kind}, learning=learning)
    with pretend_gpu() as counts:
        learner = cottage.learner(network.to(DEVICE), config)
        cottage.update(learner)
        counts.clear()
        losses = cottage.update(learner)
    assert losses["imagined_td"] >= 0
    assert 0 < counts["waits"] <= limit


@pytest.mark.parametrize("kind", ["earlier", "main"])
def test_a_move_seldom_waits_and_is_that_of_the_cpu(kind):
    network, config = cottage.untrained("default", model={"network": kind})

    def values():
        player = new_player(new_tracker(network, config), config)
        player.reset(0)
        for step in cottage.steps():
            player.act({0: (step.text, step.commands)}, played={0: step.action})
            yield player.outline(0).values

    expected = list(values())
    with pretend_gpu() as counts:
        network.to(DEVICE)
        for found, on_cpu in zip(values(), expected, strict=True):
            np.testing.assert_allclose(found, on_cpu, atol=1e-4)
            waits = counts.pop("waits")
    assert waits <= 5
