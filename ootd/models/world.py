"""The world model's verbs, on beliefs: start, observe and imagine."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from ootd.models.batch import Graphs, Transitions, group, place, separate
from ootd.models.belief import Bearings, Belief, Floats
from ootd.models.dynamics import Dynamics
from ootd.models.grammar import Grammar
from ootd.models.heads import Heads, activate
from ootd.models.settings import ModelSettings
from ootd.text.language import UNKNOWN, Indices, Language, Percept
from ootd.text.schema import Graph


class LanguageModule(nn.Module):
    """A network, with the language that it reads."""

    def __init__(self, settings: ModelSettings, language: Language) -> None:
        super().__init__()
        self.settings, self.language = settings, language
        self.sizes = len(language.identities) + 1, len(language.schema.relations)
        self._anchor: Tensor
        self.register_buffer("_anchor", torch.zeros(0), persistent=False)
        self._grammar: tuple[object, Grammar] | None = None

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    @property
    def grammar(self) -> Grammar:
        """Built anew whenever the language has grown, as a resumed run would build it."""
        language = self.language
        source = len(language.words), len(language.templates), language.mined, self.device
        if self._grammar is None or self._grammar[0] != source:
            with torch.inference_mode(False):  # training may be the next to use it
                self._grammar = source, Grammar.of(language, self.device)
        return self._grammar[1]

    def forget_templates(self) -> None:
        """Keep only those of training. No belief may still hold another."""
        language = self.language
        if len(language.templates) > language.mined:
            language.templates = dict(islice(language.templates.items(), language.mined))
            for reader in self.modules():
                if isinstance(reader, LanguageModule):
                    reader._grammar = None

    def slots(self, names: Sequence[str]) -> Indices:
        """Those of play, which hides an identity only if training always does."""
        slots, varying = self.language.slots(names), self.language.varying_slots
        if self.settings.hide_identity == 1 and varying.any():
            slots[np.isin(slots, varying)] = UNKNOWN
        return slots

    def collate(self, percepts: Sequence[Percept], edges: Sequence[Indices]) -> Transitions:
        slots = [self.slots(percept.names) for percept in percepts]
        return Transitions.collate(percepts, slots, edges, self.device)


class Follower(LanguageModule):
    """With the dynamics that follow a game."""

    def __init__(self, settings: ModelSettings, language: Language) -> None:
        super().__init__(settings, language)
        self.dynamics = Dynamics(settings, *self.sizes)

    def follow(
        self,
        percepts: Sequence[Percept],
        previous_edges: Sequence[Indices],
        previous_states: Sequence[Tensor] = (),
    ) -> tuple[Transitions, Tensor, Graphs]:
        """Real steps as a batch, with the states and graphs that they lead to."""
        steps = self.collate(percepts, previous_edges)
        return steps, *self.dynamics.observe(steps, self.grammar, previous_states)


class WorldModel(Follower):
    def __init__(self, settings: ModelSettings, language: Language) -> None:
        super().__init__(settings, language)
        self.heads = Heads(settings, *self.sizes)

    def start(self, opening: str) -> Belief:
        """The empty belief from which a game's opening is observed."""
        size = len(self.language.initial_names), self.settings.whole_state_size
        bearings = Bearings() if self.settings.latent_relations else None
        return Belief.empty(self.language, opening, self._anchor.new_zeros(size), bearings)

    def graph(self, belief: Belief) -> Graph:
        """A belief's memory graph, in words."""
        return self.language.graph(belief.edges, belief.names)

    @torch.inference_mode()
    def observe(self, beliefs: Sequence[Belief], percepts: Sequence[Percept]) -> list[Belief]:
        """The beliefs after one real step each."""
        edges, last = [b.edges for b in beliefs], [b.states for b in beliefs]
        steps, states, graphs = self.follow(percepts, edges, last)
        names = [percept.names for percept in percepts]
        bearings = [
            belief.bearings_after(percept.action, percept, self.language)
            for belief, percept in zip(beliefs, percepts, strict=True)
        ]
        return self._believe(beliefs, names, bearings, graphs, states, steps.candidates)

    @torch.inference_mode()
    def imagine(
        self, beliefs: Sequence[Belief], choices: Sequence[int]
    ) -> tuple[list[Belief], Floats]:
        """The most likely belief after one command of each, and the outcomes, `[beliefs, 4]`."""
        chosen = list(zip(beliefs, choices, strict=True))
        slots, edges = [b.slots for b in beliefs], [b.edges for b in beliefs]
        before = Graphs.collate(slots, edges, self.device)
        actions = place([belief.commands[choice, None] for belief, choice in chosen], before.rows)
        last = torch.cat([belief.states for belief in beliefs])
        states, graphs = self.dynamics.imagine(before, last, actions, self.grammar)
        outcomes = np.array([b.outcomes[choice] for b, choice in chosen if b.outcomes is not None])
        if not len(outcomes):
            reading = self.heads.read(before, last, self.grammar)
            _, logits = self.heads.score(reading, actions)
            if logits is None:
                logits = self.heads.outcomes(reading, actions, before.rows.mean(states))
            outcomes = activate(logits).cpu().numpy()
        names = [belief.names for belief in beliefs]
        bearings = [b.bearings_after(b.commands[n], None, self.language) for b, n in chosen]
        return self._believe(beliefs, names, bearings, graphs, states, None), outcomes

    def _believe(
        self,
        parents: Sequence[Belief],
        names: Sequence[tuple[str, ...]],
        bearings: Sequence[Bearings | None],
        graphs: Graphs,
        states: Tensor,
        candidates: Tensor | None,
    ) -> list[Belief]:
        reading = self.heads.read(graphs, states, self.grammar)
        commands = self.heads.commands(reading) if candidates is None else candidates
        scores, logits = self.heads.score(reading, commands)
        values, slots = scores.cpu().numpy(), graphs.slots.cpu().numpy()
        outcomes = None if logits is None else activate(logits).cpu().numpy()
        edges, offered = separate(graphs.edges, graphs.rows), separate(commands, graphs.rows)
        return [
            Belief(
                names[index],
                parents[index].opening,
                slots[objects],
                edges[index],
                states[objects],
                offered[index],
                values[span],
                None if outcomes is None else outcomes[span],
                own._replace(goal=edges[index].tobytes()) if (own := bearings[index]) else None,
            )
            for index, (objects, span) in enumerate(
                zip(graphs.rows.slices(), group(commands, graphs.rows).slices(), strict=True)
            )
        ]
