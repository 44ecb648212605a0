"""How right the world model is, on episodes that carry their true graphs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ootd.games.episode import Episode
from ootd.learning.records import Record
from ootd.models.belief import Belief
from ootd.models.heads import LOST, REWARD, WON
from ootd.models.world import WorldModel
from ootd.text.commands import CommandFilter

HORIZONS = (1, 3, 5)


@dataclass
class Tally:
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def check(self, name: str, holds: bool) -> None:
        self.counts.update({(name, "hits"): holds, (name, "all"): 1})

    def match(self, name: str, predicted: set, true: set) -> None:
        """Count so that the share of hits is F1."""
        both = 2 * len(predicted & true)
        self.counts.update({(name, "hits"): both, (name, "all"): len(predicted) + len(true)})

    def share(self, name: str) -> float | None:
        total = self.counts[name, "all"]
        return self.counts[name, "hits"] / total if total else None


def measure(
    model: WorldModel, commands: CommandFilter, episodes: Sequence[Episode]
) -> dict[str, float | None]:
    """Shares from 0 to 1, or None where nothing could be counted. docs/results.md defines them."""
    tally = Tally()
    for episode in episodes:
        records: list[Record] = []
        beliefs = [model.start(episode.steps[0].text)]
        for step in episode.steps:
            step = replace(step, commands=tuple(commands.apply(step.commands)))
            records.append(Record.of(step, records[-1] if records else None, model.language))
            beliefs += model.observe(beliefs[-1:], [records[-1].percept])
            tally.check("exact_graphs", model.graph(beliefs[-1]) == step.graph)
        _imagine_ahead(model, episode, records, beliefs[1:], tally)
    names = [f"{kind}_after_{steps}" for steps in HORIZONS for kind in ("exact", "left_out")]
    return {
        name: tally.share(name)
        for name in ["exact_graphs", *names, "reward_f1", "ending_f1", "commands_f1"]
    }


def _imagine_ahead(
    model: WorldModel, episode: Episode, records: list[Record], beliefs: list[Belief], tally: Tally
) -> None:
    """From the belief at each step, imagine the moves that really followed."""
    reached = dict(enumerate(beliefs))  # by the step that each belief now stands for
    for depth in range(1, max(HORIZONS) + 1):
        ahead = [at + 1 for at in reached if at < episode.moves and not records[at + 1].reveals]
        for at in range(depth, len(records)):
            tally.check(f"left_out_after_{depth}", at not in ahead)
        if not ahead:
            reached = {}
            continue
        forced = [
            replace(reached[at - 1], commands=records[at].percept.action[None], outcomes=None)
            for at in ahead
        ]
        imagined, outcomes = model.imagine(forced, [0] * len(forced))
        reached = dict(zip(ahead, imagined, strict=True))
        for (at, belief), outcome in zip(reached.items(), outcomes, strict=True):
            step = episode.steps[at]
            tally.check(f"exact_after_{depth}", model.graph(belief) == step.graph)
            if depth > 1:
                continue
            tally.match("reward_f1", {round(outcome[REWARD].item())} - {0}, {step.reward} - {0})
            endings = {WON: step.won, LOST: step.lost}
            foreseen = {ending for ending in endings if outcome[ending] > 0.5}
            tally.match("ending_f1", foreseen, {ending for ending in endings if endings[ending]})
            if not step.ended:
                offered = records[at].percept.candidates
                tally.match(
                    "commands_f1", set(map(bytes, belief.commands)), set(map(bytes, offered))
                )
