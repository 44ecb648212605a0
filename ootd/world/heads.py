"""The heads, which read off a belief Q (Eq. 1), each step's outcome and the admissible commands.

Q is the outcome that a command is expected to have, plus a value of what follows it. They read the
facts and the notes, and not the states, so they judge an imagined belief as they do a real one.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ootd.settings.model import ModelSettings
from ootd.text.commands import arguments_of
from ootd.world.batch import Graphs, add_rows
from ootd.world.command_head import Choices, CommandHead
from ootd.world.encoders import GraphEncoder, Linear, TextEncoder, gather, two_layers
from ootd.world.forecast import LISTED, AnyHeads, Forecast
from ootd.world.grammar import Grammar
from ootd.world.head_layers import Consequences, Facts, Preconditions, Verbs, encode_goal, summaries
from ootd.world.links import Joints, kinds_of_link, links_and_marks
from ootd.world.notes import marks
from ootd.world.scores import REVEALS
from ootd.world.transfer import on_host, send


class Reading(NamedTuple):
    """A batch of beliefs, encoded once for any number of commands."""

    choices: Choices
    context: Tensor  # [beliefs, 2 * width]
    as_first: Tensor  # [objects, width], each as the first object of a command
    as_later: Tensor  # [objects, width]
    preconditions: Preconditions


class Heads(AnyHeads):
    def __init__(self, settings: ModelSettings, slots: int, relations: int) -> None:
        super().__init__(settings)
        width, hidden, kinds = settings.width, 2 * settings.width, kinds_of_link(relations)
        self.identity = nn.Embedding(slots, width)
        self.facts, self.verbs = Facts(width, slots, relations), Verbs(width)
        of_commands, of_facts = marks(relations)
        self.played = nn.Parameter(0.3 * torch.randn(of_commands, width))
        self.once_held = nn.Parameter(0.3 * torch.randn(of_facts // 2, 2, width))
        self.graph = GraphEncoder(width, 1, kinds, settings.head_layers)
        self.text = TextEncoder(settings, layers=1)
        self.links = nn.Parameter(torch.randn(kinds, 2, width))
        self.same = nn.Parameter(torch.randn(width))
        self.commands = CommandHead(width)

        self.context = Linear(4 * width, hidden)
        self.as_first, self.as_later = Linear(width, width), Linear(width, width)
        self.command = Linear(width, hidden, bias=False)
        self.judge = two_layers(hidden, width, 2)
        self.consequences = Consequences(width, slots, relations)
        self.foresee = two_layers(hidden, width, 4)

    def read(self, graphs: Graphs, states: Any, grammar: Grammar) -> Reading:
        identities, entries = self.identity(graphs.slots), self.facts.entries(graphs)
        links, marked = links_and_marks(graphs, grammar)
        notes = gather(torch.cat([self.played, self.once_held.flatten(0, 1)]), marked[:, 1])
        attributes = self.facts(graphs, entries).index_add(0, marked[:, 0], notes)
        objects = self.graph(identities + attributes, links)
        joints = Joints.of(links, self.links, self.same, len(objects))

        tokens, verbs = self.text(grammar.templates, identities), self.verbs(grammar)
        forms = grammar.templates.rows.mean(tokens) + verbs
        places = (gather(tokens, grammar.placeholders) + verbs[:, None]).flatten(0, 1) / 2
        goal, wanted = encode_goal(self.text, graphs, identities, grammar)
        facts = self.consequences.facts(graphs, entries)
        return Reading(
            self.commands.read(graphs, grammar, forms, places, objects, joints),
            self.context(torch.cat(summaries(graphs.rows, objects, goal, wanted), 1)),
            self.as_first(objects) + attributes + 1,
            self.as_later(objects),
            self.consequences.read(graphs, facts, wanted, grammar),
        )

    def predict(self, reading: Reading, commands: Tensor) -> tuple[Tensor, Tensor]:
        choices, (first, form) = reading.choices, commands[:, :2].unbind(1)
        graphs, joints = choices.graphs, choices.joints
        command, place, row, joint, is_second = _later_objects(choices, commands)
        links = gather(joints.vectors, joint)
        later = (gather(reading.as_later, row) + links) * gather(choices.places, place)
        encoded = gather(choices.forms, form).index_add(0, command, later)
        encoded = encoded * gather(reading.as_first, first)
        context = gather(reading.context, gather(graphs.rows.owner, first))
        hidden = (context + self.command(encoded)).relu()
        values, reveals = self.judge(hidden).tensor_split(2, 1)
        to_second = add_rows(links * is_second[:, None], command, len(commands))
        logits = self.consequences(graphs, reading.preconditions, commands, to_second)
        logits = logits + self.foresee(hidden)
        return values[:, 0], torch.cat([logits[:, :REVEALS], reveals, logits[:, REVEALS:]], 1)

    def forecast(
        self,
        graphs: Graphs,
        states: Tensor,
        grammar: Grammar,
        commands: Tensor | None = None,
        listed: bool = False,
    ) -> Forecast:
        reading = self.read(graphs, states, grammar)
        if commands is None:
            found = self.commands.expected(reading.choices, self.min_logit())
            commands, logits = send((*map(torch.from_numpy, found),), graphs.device)
        else:
            logits = self.commands.logits(reading.choices, on_host(commands).numpy())
        chances = (logits + LISTED * listed).sigmoid() * (commands[:, 1] < grammar.trained)
        return Forecast(commands, *self.score(reading, commands), chances)

    def commands_loss(self, reading: Reading, admissible: Tensor) -> Tensor:
        return self.commands.loss(reading.choices, on_host(admissible).numpy())


def _later_objects(choices: Choices, commands: Tensor) -> Tensor:
    """`[5, n]`, for each object past a command's first: the command, its row of `Choices.places`,
    its own row, what joins it to the first, and whether it is the second."""
    codes, arity = on_host(commands).numpy(), on_host(choices.grammar.arity).numpy()
    objects = arguments_of(codes)
    command, place = np.nonzero(np.arange(1, objects.shape[1]) < arity[codes[:, 1], None])
    rows, places = objects[command, place + 1], codes[command, 1] * objects.shape[1] + place + 1
    joints = choices.joints.find(objects[command, 0], rows)
    columns = np.stack([command, places, rows, joints, place == 0])
    return send(torch.from_numpy(columns), commands.device)
