"""Keeping the games that a run has seen out of its scores (docs/run-folder.md)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

from ootd.envs.episode import Episode
from ootd.envs.identity import SEED, Ledger, Recogniser, opening_key
from ootd.envs.protocol import Game, GameSet
from ootd.envs.user_environment import EnvironmentRaised
from ootd.envs.worlds import WorldGames, numbered
from ootd.experiments.game_sets import small_pool
from ootd.progress import Reporter, counted
from ootd.settings.config import Config
from ootd.settings.games import Split

_Splits = dict[Split, list[Game]]
_SPARE_SEEDS = 400  # beyond those of training, that are tried for each held-out split
_SCORED: set[Split] = {"test", "unseen"}


class Division(NamedTuple):
    games: GameSet
    ledger: Ledger
    seen: frozenset[Split] = frozenset()
    """The splits that have no new game, and so keep the ones that the run has seen."""

    def reported(self, splits: Iterable[Split]) -> dict[Split, Split]:
        """The splits to score, by the name of their score. With no new game, that is `train`."""
        there = [split for split in splits if split in self.games.splits]
        new: dict[Split, Split] = {split: split for split in there if split not in self.seen}
        return new if new or not there else {"train": there[0]}


def of_transcripts(episodes: Iterable[Episode]) -> Ledger:
    return _trained(opening_key(episode.steps[0]) for episode in episodes)


def inherited(ledger: Ledger) -> Ledger:
    """What a run has seen through the model that it starts from."""
    contents = (key for key in ledger if not key.startswith(SEED))
    return {key: ledger[key] for key in contents if ledger[key] not in _SCORED}


def after_training(games: GameSet, config: Config, ledger: Ledger) -> Ledger:
    """With the games of a run as they are now, which an environment may since have reworded."""
    with _divider(games, config, ledger, Reporter()) as divider:
        keys = divider.training_keys()
        homes = {game: ledger.get(f"{SEED}{game.seed}", "train") for game in keys}
        withheld = {keys[game]: homes[game] for game in keys if homes[game] != "train"}
        trained = _trained(keys[game] for game in keys if homes[game] == "train")
        return divider.divide({**ledger, **withheld, **trained}).ledger


def divide_for_training(
    games: GameSet, config: Config, ledger: Ledger, reporter: Reporter
) -> Division:
    """Where an environment has no games but those of training, some are taken out of training."""
    with _divider(games, config, ledger, reporter) as divider:
        keys = divider.training_keys()
        distinct = dict.fromkeys(keys.values())
        free = [key for key in distinct if ledger.get(key) != "train"]
        whole = {**ledger, **_trained(distinct)}
        division = divider.divide(whole)
        each = min(max(1, len(distinct) // 10), config.games.held_out, len(free) // 2)
        if division.seen and _has_seeds(games) and 0 < 2 * each < len(distinct):
            withheld: Ledger = dict(zip(free, ["valid", "test"] * each, strict=False))
            seeds = {
                f"{SEED}{game.seed}": withheld[key] for game, key in keys.items() if key in withheld
            }
            other = divider.divide({**whole, **withheld, **seeds})
            division = other if other.seen < division.seen else division
    _say_what_changed(games, division, reporter)
    return division


def divide(games: GameSet, config: Config, ledger: Ledger, reporter: Reporter) -> Division:
    """For a run that has that `ledger`."""
    with _divider(games, config, ledger, reporter) as divider:
        division = divider.divide(ledger)
    _say_what_changed(games, division, reporter)
    return division


def _trained(keys: Iterable[str]) -> Ledger:
    return dict.fromkeys(keys, "train")


def _has_seeds(games: GameSet) -> bool:
    return isinstance(games, WorldGames) and bool(games.sizes)


@contextmanager
def _divider(
    games: GameSet, config: Config, ledger: Ledger, reporter: Reporter
) -> Iterator["_Divider"]:
    with small_pool(games, config) as pool:
        yield _Divider(games, config, Recogniser(games, pool, ledger), reporter)


class _Divider(NamedTuple):
    games: GameSet
    config: Config
    recogniser: Recogniser
    reporter: Reporter

    def training_keys(self) -> dict[Game, str]:
        splits = self.games.splits
        self.recogniser.tell_apart(self._with_progress([*chain(*splits.values())]))
        return {game: self.recogniser.keys(game)[-1] for game in splits["train"]}

    def divide(self, ledger: Ledger) -> Division:
        splits, owners = self.games.splits, dict(ledger)
        kept = self._deal(owners) if _has_seeds(self.games) else self._sift(owners)
        seen = frozenset(split for split in kept if not kept[split])
        if "train" in splits and _has_seeds(self.games) and not self.config.games.transcripts:
            keys = self.recogniser.keys
            kept["train"] = [
                game for game in splits["train"] if owners.get(keys(game)[-1], "train") == "train"
            ]
        chosen = {split: kept.get(split) or splits[split] for split in splits}
        return Division(self.games.keeping(chosen), owners, seen)

    def _sift(self, owners: dict[str, Split]) -> _Splits:
        """Each split's new games, of which those of `valid` join the `owners`."""
        kept: _Splits = {}
        for split in ("valid", "test", "unseen"):
            if split in self.games.splits:
                games = self._with_progress(self.games.splits[split])
                kept[split] = [game for game in games if self._is_free(game, split, owners)]
            if split == "valid":
                owners |= {self.recogniser.keys(game)[-1]: split for game in kept.get(split, ())}
        return kept

    def _deal(self, owners: dict[str, Split]) -> _Splits:
        """The splits take new games by turns, as they may draw on the same ones."""
        splits = self.games.splits
        fresh = {split: self._new_seeds(split, owners) for split in splits if split != "train"}
        kept: _Splits = {split: [] for split in fresh}
        for turn in range(max((len(splits[split]) for split in fresh), default=0)):
            for split in fresh:
                if turn < len(splits[split]) and (game := next(fresh[split], None)):
                    owners[self.recogniser.keys(game)[-1]] = split
                    kept[split].append(game)
        return kept

    def _new_seeds(self, split: Split, owners: Ledger) -> Iterator[Game]:
        """The first seeds, which include any that were taken out of training, then later ones."""
        assert isinstance(self.games, WorldGames)
        size, wanted = self.games.sizes[split], len(self.games.splits[split])
        later = max(2 * wanted, self.config.games.train)
        seeds = chain(range(2 * wanted), range(later, later + 2 * wanted + _SPARE_SEEDS))
        for game in numbered(split, (seed for seed in seeds if size is None or seed < size)):
            try:
                is_free = self._is_free(game, split, owners)
            except EnvironmentRaised:
                if game.seed < wanted:
                    raise
                return  # an environment with no length need not have the later seeds
            if is_free:
                yield game

    def _is_free(self, game: Game, split: Split, owners: Ledger) -> bool:
        homes = {owners.get(key, split) for key in self.recogniser.keys(game)}
        return homes <= (_SCORED if split in _SCORED else {split})

    def _with_progress(self, games: Sequence[Game]) -> Iterator[Game]:
        for done, game in enumerate(games):
            if done and not done % 200:
                self.reporter.advance("Comparing games", done, len(games))
            yield game


def _say_what_changed(before: GameSet, division: Division, reporter: Reporter) -> None:
    after: Mapping[Split, Sequence[Game]] = division.games.splits
    for split, games in before.splits.items():
        gone, left = counted(len({*games} - {*after[split]}), "game"), len(after[split])
        if split in division.seen:
            reporter.warn(
                f"The run has seen every game of {split} in training or in choosing its agent, so "
                f"there is no held-out score on {split}."
            )
        elif games != after[split] and split == "train":
            reporter.say(f"{gone} of train are held out, as the world has no others.")
        elif games != after[split]:
            reporter.say(f"Left out of {split}: {gone} that another split has. It has {left:,}.")
