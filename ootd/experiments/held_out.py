"""Keeping the games that a run has seen out of its scores (docs/run-folder.md)."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from ootd.envs.episode import Episode
from ootd.envs.identity import SEED, Ledger, Recogniser, opening_key
from ootd.envs.protocol import Game, GameSet
from ootd.envs.user_environment import EnvironmentRaised
from ootd.envs.worlds import numbered
from ootd.progress import Reporter, counted
from ootd.settings.config import Config
from ootd.settings.games import Split

SCORED: tuple[Split, ...] = "test", "unseen"
_SPARE_SEEDS = 400  # beyond those of training, that are tried for each held-out split


class Division(NamedTuple):
    games: GameSet
    ledger: Ledger
    seen: frozenset[Split] = frozenset()
    """The splits that have no new game, and so keep the ones that the run has seen."""

    def reported(self, splits: Iterable[Split]) -> dict[Split, Sequence[Game]]:
        """The games to score, by the name of their score. With no new game, that is `train`."""
        there = {split: self.games.splits[split] for split in splits if split in self.games.splits}
        new = {split: games for split, games in there.items() if split not in self.seen}
        return new if new or not there else {"train": next(iter(there.values()))}


def of_transcripts(episodes: Iterable[Episode]) -> Ledger:
    return dict.fromkeys((opening_key(episode.steps[0]) for episode in episodes), "train")


def inherited(ledger: Ledger) -> Ledger:
    """What a run has seen through the model that it starts from."""
    contents = (key for key in ledger if not key.startswith(SEED))
    return {key: ledger[key] for key in contents if ledger[key] not in SCORED}


def after_training(games: GameSet, config: Config, ledger: Ledger) -> Ledger:
    """With the games of a run as they are now, which an environment may since have reworded."""
    with Recogniser(games, ledger, config.patience, Reporter()) as recogniser:
        keys = recogniser.training_keys()
        homes = {game: ledger.get(f"{SEED}{game.seed}", "train") for game in keys}
        withheld = {keys[game]: homes[game] for game in keys if homes[game] != "train"}
        trained: Ledger = {keys[game]: "train" for game in keys if homes[game] == "train"}
        return _divide(games, config, {**ledger, **withheld, **trained}, recogniser).ledger


def divide_for_training(
    games: GameSet, config: Config, ledger: Ledger, reporter: Reporter
) -> Division:
    """Where an environment has no games but those of training, some are taken out of training."""
    with Recogniser(games, ledger, config.patience, reporter) as recogniser:
        keys = recogniser.training_keys()
        trained: Ledger = dict.fromkeys(keys.values(), "train")
        free = [key for key in trained if ledger.get(key) != "train"]
        division = _divide(games, config, {**ledger, **trained}, recogniser)
        each = min(max(1, len(trained) // 10), config.games.held_out, len(free) // 2)
        if division.seen and games.sizes and 0 < 2 * each < len(trained):
            withheld: Ledger = dict(zip(free, ["valid", "test"] * each, strict=False))
            seeds = {
                f"{SEED}{game.seed}": withheld[key] for game, key in keys.items() if key in withheld
            }
            other = _divide(games, config, {**ledger, **trained, **withheld, **seeds}, recogniser)
            division = other if other.seen < division.seen else division
    _say_what_changed(games, division, reporter)
    return division


def divide(games: GameSet, config: Config, ledger: Ledger, reporter: Reporter) -> Division:
    """For a run that has that `ledger`."""
    with Recogniser(games, ledger, config.patience, reporter) as recogniser:
        division = _divide(games, config, ledger, recogniser)
    _say_what_changed(games, division, reporter)
    return division


def _divide(games: GameSet, config: Config, ledger: Ledger, recogniser: Recogniser) -> Division:
    """Each held-out split takes new games, until it has as many as it had or finds no more."""
    splits, owners = games.splits, dict(ledger)
    kept: dict[Split, list[Game]] = {split: [] for split in splits if split != "train"}
    new = {split: _new_games(games, split, config, owners, recogniser) for split in kept}
    claims = [[split] * len(splits[split]) for split in kept]
    turns = [*filter(None, chain(*zip_longest(*claims)))]  # as seeds may be common to the splits
    if not games.sizes:  # of files, `valid` has the first choice
        turns.sort(key=lambda split: split != "valid")
    for split in turns:
        if game := next(new[split], None):
            kept[split].append(game)
            if games.sizes or split == "valid":
                owners[recogniser.key(game)] = split
    seen = frozenset(split for split in kept if not kept[split])
    if "train" in splits and games.sizes and not config.games.transcripts:
        kept["train"] = [
            game for game in splits["train"] if owners.get(recogniser.key(game), "train") == "train"
        ]
    chosen = {split: kept.get(split) or splits[split] for split in splits}
    return Division(games.keeping(chosen), owners, seen)


def _new_games(
    games: GameSet, split: Split, config: Config, owners: Ledger, recogniser: Recogniser
) -> Iterator[Game]:
    """Those that no other split has. A world's first seeds may have been taken out of training."""
    candidates: Iterable[Game] = games.splits[split]
    wanted, allowed = len(games.splits[split]), SCORED if split in SCORED else (split,)
    if games.sizes:
        size, later = games.sizes[split], max(2 * wanted, config.games.train)
        seeds = chain(range(2 * wanted), range(later, later + 2 * wanted + _SPARE_SEEDS))
        candidates = numbered(split, (seed for seed in seeds if size is None or seed < size))
    for game in candidates:
        try:
            keys = recogniser.keys(game)
        except EnvironmentRaised:
            if game.seed < wanted:
                raise
            return  # an environment with no length need not have the later seeds
        if all(owners.get(key, split) in allowed for key in keys):
            yield game


def _say_what_changed(before: GameSet, division: Division, reporter: Reporter) -> None:
    for split, games in before.splits.items():
        after = division.games.splits[split]
        gone = counted(len({*games} - {*after}), "game")
        if split in division.seen:
            reporter.warn(
                f"The run has seen every game of {split} in training or in choosing its agent, so "
                f"there is no held-out score on {split}."
            )
        elif games != after and split == "train":
            reporter.say(f"{gone} of train are held out, as the world has no others.")
        elif games != after:
            reporter.say(
                f"Left out of {split}: {gone} that another split has. It has {len(after):,}."
            )
