"""Train a head to tell which objects a step changed: python examples/own_head.py GAME.z8"""

import random
import sys

import textworld
import torch

import ootd

world, draw, states, labels = ootd.load_world("cooking"), random.Random(0), [], []
game = textworld.start(sys.argv[1], textworld.EnvInfos(admissible_commands=True))
for _ in range(6):
    told, done = game.reset(), False
    belief = world.begin(told.feedback, told.admissible_commands)
    while not done and told.moves < 30:
        told, _, done = game.step(move := draw.choice(belief.commands))
        old, belief = belief, world.observe(belief, move, told.feedback, told.admissible_commands)
        changed = {subject for subject, _, _ in belief.facts ^ old.facts}
        states.append(belief.states)  # [objects, size]
        labels += [float(name in changed) for name in belief.objects]
x, y, head = torch.cat(states), torch.tensor(labels), torch.nn.Linear(states[0].shape[1], 1)
optimiser, half = torch.optim.Adam(head.parameters(), lr=0.05), len(y) // 2
for _ in range(200):
    optimiser.zero_grad()
    torch.nn.BCEWithLogitsLoss()(head(x[:half])[:, 0], y[:half]).backward()
    optimiser.step()
said, true = head(x[half:])[:, 0] > 0, y[half:]
print(f"F1 on later episodes: {2 * (said * true).sum() / (said.sum() + true.sum()):.2f}")
