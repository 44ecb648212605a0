"""The OS-ELBo (Eq. 5), on single steps that start from their labelled graphs."""

from ootd.learning.batches import Batch
from ootd.learning.losses import divergence, graph_loss
from ootd.learning.objective import Example, Loss, Objective


class Supervised(Objective):
    def loss(self, progress: float) -> Loss:
        dynamics, settings, noise = self.network.dynamics, self.settings, self.noise
        moves = self.replay.sample(self.learning, self.random)
        batch = Batch.of(moves, self.network, self.learning.word_dropout, self.random)
        dynamics.allow(batch.labels)
        encoding = dynamics.encode(batch.steps.before())
        prior = dynamics.prior(encoding, noise)
        posterior = dynamics.posterior(encoding, batch.steps, noise)
        errors = graph_loss(dynamics, posterior.sample, batch, settings, noise)
        terms = {"graph": errors.mean(), "kl": divergence(posterior, prior).sum() / len(errors)}
        total = terms["graph"] + self.kl_weight(progress) * terms["kl"]
        if settings.prior_graph_weight:
            prior_errors = graph_loss(dynamics, prior.sample, batch, settings, noise)
            terms["prior_graph"] = (prior_errors * batch.knowable).mean()
            total = total + settings.prior_graph_weight * terms["prior_graph"]
        # The prior's errors can be down to chance, so only the posterior's are mistakes.
        self.replay.note_mistake(moves, batch.by_move(errors.detach()))

        rows, count = batch.labels.rows, len(moves)
        states = posterior.mean.detach().split(rows.lengths.tolist())
        foreseen = rows.mean(prior.sample.detach(), batch.steps.known)[count:]
        examples = list(map(Example, moves, batch.slots[count:], states, states[count:], foreseen))
        # Mistakes are often surprises, which would teach the heads that surprises are the rule.
        return Loss(total, terms, examples[self.learning.mistaken_moves :])

    def forget(self) -> None:
        self.replay.forget_mistakes()
