"""Algorithm 1: fit the world model and Q to real steps, and Q to imagined ones."""

import copy
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ootd import ops
from ootd.games.episode import Step
from ootd.learning.batches import Batch
from ootd.learning.config import Config
from ootd.learning.extractor import ObjectExtractor
from ootd.learning.objectives import outcome_losses, supervised_elbo
from ootd.learning.optimiser import Optimiser
from ootd.learning.replay import Replay
from ootd.learning.state import State, restore_parts, save_parts
from ootd.models.batch import Graphs, group, moved, place
from ootd.models.heads import LOST, REVEALS, REWARD, WON, Reading, activate
from ootd.models.world import WorldModel
from ootd.planning.lookahead import UNKNOWABLE
from ootd.planning.player import Player
from ootd.text.language import Language


class DynaQ:
    """A `Learner`. With an `extractor`, its graphs stand in for the games' facts."""

    def __init__(
        self, model: WorldModel, config: Config, extractor: ObjectExtractor | None = None
    ) -> None:
        self.model = model
        self._config, self._settings, self._extractor = config, config.learning, extractor
        self._random = np.random.default_rng([config.seed, 1])
        self._noise = torch.Generator().manual_seed(config.seed)
        self._replay = Replay(model.language, config.commands)
        self._target = copy.deepcopy(model.heads).requires_grad_(False)
        self._dynamics_optimiser = Optimiser(model.dynamics, config.learning)
        self._heads_optimiser = Optimiser(model.heads, config.learning)
        self._updates = 0
        self._explorer = config.player(model, "dyna-q", self._random)

    def explorer(self, progress: float) -> Player:
        settings = self._settings
        left = 1 - progress / settings.epsilon_decay if progress < settings.epsilon_decay else 0
        self._explorer.epsilon = settings.final_epsilon + left * (1 - settings.final_epsilon)
        return self._explorer

    def remember(self, steps: Mapping[int, Step]) -> None:
        self._replay.extend(self._extractor.label(steps) if self._extractor else steps)

    def learn(self, progress: float) -> list[dict[str, float]]:
        due = int(len(self._replay) * self._settings.updates_per_step) - self._updates
        return [self._update(progress) for _ in range(due)]

    def _update(self, progress: float) -> dict[str, float]:
        model, settings, grammar = self.model, self._settings, self.model.grammar
        self._updates += 1
        moves = self._replay.sample(settings.batch_size, settings.notable_share, self._random)
        batch = Batch.of(moves, model, settings.word_dropout, self._random)
        objective = self._config.objective
        elbo = supervised_elbo(model.dynamics, batch, grammar, objective, progress, self._noise)
        self._dynamics_optimiser.step(elbo.loss, self._updates, progress)

        foreseen = batch.labels.rows.mean(elbo.prior.sample.detach(), batch.steps.known)
        terms = self._head_losses(batch, elbo.posterior.mean.detach(), foreseen[len(moves) :])
        weights = {"commands": settings.commands_weight}
        loss = torch.stack([weights.get(name, 1) * term for name, term in terms.items()]).sum()
        self._heads_optimiser.step(loss, self._updates, progress)
        with torch.no_grad():
            for target, online in zip(
                self._target.parameters(), model.heads.parameters(), strict=True
            ):
                target.lerp_(online, settings.target_rate)
        return {name: term.item() for name, term in (elbo.terms | terms).items()}

    def _head_losses(self, batch: Batch, states: Tensor, foreseen: Tensor) -> dict[str, Tensor]:
        """`states` are those of all the batch's steps, `foreseen` the moves' pooled prior ones."""
        heads, moves, device = self.model.heads, batch.moves, self.model.device
        samples = torch.arange(len(moves), device=device)
        before, before_rows = batch.labels.take(samples)
        after, after_rows = batch.labels.take(samples + len(moves))
        offered = place([m.previous.percept.candidates for m in moves if m.previous], before.rows)
        actions = place([move.percept.action[None] for move in moves], before.rows)
        reading = heads.read(before, states[before_rows], self.model.grammar)

        outcomes = torch.tensor(
            [[m.step.reward, m.step.won, m.step.lost, m.reveals] for m in moves],
            dtype=torch.float32,
            device=device,
        )
        bonus = self._config.incentives.discovery_bonus
        discoveries = torch.tensor([bonus * move.discovers for move in moves], device=device)
        candidates = place([move.percept.candidates for move in moves], after.rows)
        targets = discoveries + self._returns(outcomes, after, states[after_rows], candidates)

        values, predicted = heads.score(reading, actions)
        if predicted is None:
            predicted = heads.outcomes(reading, actions, foreseen)
        losses = outcome_losses(predicted, outcomes)
        losses["td"] = functional.smooth_l1_loss(values, targets)  # Eq. 1
        losses["commands"] = ops.complex_exact_loss(**heads.offers(reading), edges=offered).mean()
        if self._settings.imagined and self._updates > self._settings.imagine_after:
            losses["imagined_td"] = self._imagined_loss(reading, offered)
        return losses

    def _imagined_loss(self, reading: Reading, offered: Tensor) -> Tensor:
        """Eq. 1 on random candidates, with the prior and the heads in place of the game."""
        model, before = self.model, reading.graphs
        samples = torch.arange(len(before.rows), device=model.device)
        samples = samples.repeat_interleave(self._settings.imagined)
        choices = group(offered, before.rows)
        draws = torch.rand(len(samples), generator=self._noise).to(model.device)
        actions = offered[choices.starts[samples] + (draws * choices.lengths[samples]).long()]
        with torch.no_grad():
            copies, _ = before.take(samples)
            shifted = moved(actions, copies.rows.starts - before.rows.starts[samples])
            states, after = model.dynamics.imagine(copies, shifted, model.grammar, self._noise)
            outcomes = activate(model.heads.outcomes(reading, actions, copies.rows.mean(states)))
            targets = self._returns(outcomes, after, states, None)
        values, _ = model.heads.score(reading, actions)
        errors = functional.smooth_l1_loss(values, targets, reduction="none")
        return (errors * (outcomes[:, REVEALS] <= UNKNOWABLE)).mean()

    @torch.no_grad()
    def _returns(
        self, outcomes: Tensor, after: Graphs, states: Tensor, commands: Tensor | None
    ) -> Tensor:
        """The target of Eq. 1. Without `commands`, the commands head supplies them."""
        reading = self._target.read(after, states, self.model.grammar)
        if commands is None:
            commands = self._target.commands(reading)
        values, _ = self._target.score(reading, commands)
        best = values.new_zeros(len(outcomes)).scatter_reduce(
            0, after.rows.owner[commands[:, 0]], values, "amax", include_self=False
        )
        goes_on = (1 - outcomes[:, WON] - outcomes[:, LOST]).clamp(min=0)
        gain = outcomes[:, REWARD] - self._config.incentives.losing_penalty * outcomes[:, LOST]
        return gain + self._config.search.discount * goes_on * best

    def _parts(self) -> dict[str, object]:
        return {
            "model": self.model,
            "target": self._target,
            "dynamics_optimiser": self._dynamics_optimiser,
            "heads_optimiser": self._heads_optimiser,
        } | ({"extractor": self._extractor} if self._extractor else {})

    def state(self) -> State:
        data = {
            "updates": self._updates,
            "random": self._random.bit_generator.state,
            "replay": self._replay.to_json(),
            "extractor_language": self._extractor and self._extractor.language.to_json(),
        }
        return State(save_parts(self._parts()) | {"noise": self._noise.get_state()}, data)

    def restore(self, state: State) -> None:
        restore_parts(self._parts(), state.tensors)
        self._noise.set_state(state.tensors["noise"])
        self._updates = state.data["updates"]
        self._random.bit_generator.state = state.data["random"]
        self._replay.restore(state.data["replay"])
        if self._extractor:
            self._extractor.language = Language.from_json(state.data["extractor_language"])
