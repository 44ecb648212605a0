"""Score an agent on stock TextWorld, from text alone and under changes that it never trained on.

It uses only `agent.act`. Choose settings with `--split valid`: it has other wordings and names.
"""

import argparse
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import textworld
import torch
from textworld.challenges.tw_cooking.cooking import FOODS

import ootd
from ootd.envs.textworld import cooking
from ootd.envs.textworld.cache import obtain
from ootd.envs.textworld.levels import benchmark
from ootd.files import write_whole
from ootd.settings.games import Level, Split
from ootd.text.rewording import Rewording

WORDINGS = Path(__file__).parent / "wordings"
RESULT = Path(__file__).parent / "results" / "text-alone.json"
MOVES = 100
_MAY_LOSE = ("cook", "slice", "dice", "chop", "eat", "drink")
_FORMS = [
    *(f"{verb} {{food}} with knife" for verb in ("slice", "dice", "chop")),
    *(f"cook {{food}} with {heat}" for heat in ("stove", "oven")),
    *(f"take {{food}} from {place}" for place in ("fridge", "counter")),
    *(f"go {way}" for way in ("north", "south", "east", "west")),
    *("drop {food}", "open fridge", "prepare meal", "eat meal"),
]


@dataclass(frozen=True)
class Trial:
    level: Level = 4
    listed: bool = False
    """The agent is given the candidates. It is never given names."""
    renamed: str = ""
    """`foods` or `cookbooks`."""
    reworded: tuple[str, ...] = ()
    replaced: float = 0.0
    """The share of commands in whose place a random one is played, of those that cannot lose."""
    padding: int = 0
    withheld: str = ""
    """A command that the lists lack."""


TRIALS = {
    **{f"alone-{level}": Trial(level) for level in (*cooking.LEVELS, "general")},
    "foods": Trial(renamed="foods"),
    "cookbook": Trial(renamed="cookbooks"),
    "rooms-and-actions": Trial(reworded=("actions", "rooms")),
    "recipe": Trial(reworded=("recipes",)),
    "replaced": Trial(replaced=0.2),
    "padded": Trial(listed=True, padding=5),
    **{f"listed-{level}": Trial(level, listed=True) for level in (0, 1, 2, 3, 4, 5, "general")},
    "no-inventory": Trial("general", listed=True, withheld="inventory"),
}


def swapping(new: Mapping[str, str], others: Iterable[str] = ()) -> Callable[[str], str]:
    """Replaces whole names, but none that is only a part of one of the `others`."""
    longest_first = sorted({*new, *others}, key=len, reverse=True)
    name = re.compile(rf"\b({'|'.join(map(re.escape, longest_first))})\b" if new else "$^")
    return lambda text: name.sub(lambda found: new.get(found[0], found[0]), text)


def new_names(trial: Trial, split: Split, random: Random) -> dict[str, str]:
    if not trial.renamed:
        return {}
    old = sorted(FOODS) if trial.renamed == "foods" else ["cookbook"]
    names = tomllib.loads((WORDINGS / "names.toml").read_text(encoding="utf-8"))
    return dict(zip(old, random.sample(names[split][trial.renamed], len(old)), strict=True))


def offer(trial: Trial, state: Any, random: Random) -> list[str]:
    """The candidates, with commands about the game's own foods that are not among them."""
    true = state.admissible_commands
    foods = sorted(FOODS.keys() & state.entities)
    failing = {form.format(food=food) for form in _FORMS for food in foods} - {*true}
    padding = random.sample(sorted(failing), trial.padding)
    return sorted({*true, *padding} - {trial.withheld})


def play(
    agent: ootd.Agent, game: Path, trial: Trial, split: Split, random: Random
) -> dict[str, Any]:
    names, every = new_names(trial, split, random), cooking.generator_names()[0]
    disguise, restore = swapping(names, every), swapping({new: old for old, new in names.items()})
    rules = (WORDINGS / f"{split}.toml").read_text(encoding="utf-8")
    reword = Rewording(rules, every, trial.reworded) if trial.reworded else None
    infos = textworld.EnvInfos(admissible_commands=True, entities=True, max_score=True, won=True)
    env = textworld.start(str(game), infos)
    state, score, done, played, transcript = env.reset(), 0, False, None, list[list[str]]()
    agent.reset()
    while not done and len(transcript) < MOVES:
        text = disguise(reword(state.feedback, random) if reword else state.feedback)
        command = agent.act(text, offer(trial, state, random) if trial.listed else None, played)
        played = None
        if random.random() < trial.replaced:
            safe = [own for own in state.admissible_commands if not own.startswith(_MAY_LOSE)]
            command = played = random.choice(safe)
        transcript.append([text, command])
        state, score, done = env.step(restore(command))
    env.close()
    return {"score": 100 * score / state.max_score, "won": state.won, "transcript": transcript}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", default="cooking", help="a run folder")
    parser.add_argument("--split", default="test", choices=["valid", "test"])
    parser.add_argument("--trials", nargs="+", default=[*TRIALS], choices=[*TRIALS], metavar="NAME")
    parser.add_argument("--out", type=Path, default=RESULT, help="the figures are added to it")
    parser.add_argument("--lost", type=Path, help="a folder for the transcripts of games not won")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    agent, split, out = ootd.load(arguments.run), arguments.split, arguments.out
    for name in arguments.trials:
        games = obtain(benchmark(TRIALS[name].level, split))
        plays = [play(agent, game, TRIALS[name], split, Random(game.stem)) for game in games]
        wins = [len(own["transcript"]) for own in plays if own["won"]]
        figures = {
            "games": len(games),
            "score": round(fmean(own["score"] for own in plays), 2),
            "won": len(wins),
            "moves_to_win": round(fmean(wins), 2) if wins else None,
        }
        print(name, figures, flush=True)
        kept = json.loads(out.read_bytes()) if out.exists() else {}
        write_whole(out, json.dumps(kept | {name: figures}, indent=2) + "\n")
        for game, own in zip(games, plays, strict=True):
            if arguments.lost and not own["won"]:
                arguments.lost.mkdir(parents=True, exist_ok=True)
                write_whole(arguments.lost / f"{name}-{game.stem}.json", json.dumps(own))


if __name__ == "__main__":
    main()
