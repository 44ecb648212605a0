"""Which games a stored run has seen."""

from ootd.envs.identity import Ledger
from ootd.envs.protocol import GameSet
from ootd.envs.textworld.cache import cached
from ootd.envs.textworld.game_set import TextWorldGames
from ootd.envs.textworld.levels import benchmark
from ootd.envs.user_environment import UserFactory
from ootd.envs.worlds import BUILT_IN, name_of
from ootd.errors import OotdError
from ootd.experiments import game_sets, held_out
from ootd.experiments.logs import read_transcripts
from ootd.progress import Reporter
from ootd.settings.config import Config
from ootd.settings.games import NO_GAMES
from ootd.store.run_folder import RunFolder


def first_ledger(
    config: Config, begun: RunFolder | None, env: UserFactory | None, reporter: Reporter
) -> Ledger:
    """That of the run itself if it has `begun`, or else what it inherits from its `init`."""
    if begun:
        return ledger_of(begun, config, env, reporter)
    if not config.init:
        return {}
    init = RunFolder.named(config.init)
    saved = init.read_settings()
    same_world = env if saved.games.env == config.games.env else None
    return held_out.inherited(ledger_of(init, saved, same_world, reporter))


def ledger_of(run: RunFolder, saved: Config, env: UserFactory | None, reporter: Reporter) -> Ledger:
    """`env` is any environment that the user gave, checked. It may have changed since the run."""
    ledger = run.read_ledger()
    if ledger is None:
        return _looked_up(run, saved, env, reporter)
    is_its_env = env and _is_users(saved) and name_of(env) == saved.games.env
    if is_its_env and not saved.games.transcripts:
        return held_out.after_training(_training_games(run, saved, env), saved, ledger)
    return ledger


def _is_users(saved: Config) -> bool:
    return saved.games.env not in ("", NO_GAMES, *BUILT_IN)


def _looked_up(
    run: RunFolder, saved: Config, env: UserFactory | None, reporter: Reporter
) -> Ledger:
    """Format 1 may have no ledger, and then the run's settings name its games."""
    ledger: Ledger = {}
    try:
        if saved.games.transcripts:
            ledger = held_out.of_transcripts(read_transcripts(saved))
        else:
            ledger = held_out.after_training(_training_games(run, saved, env), saved, ledger)
        return {**first_ledger(saved, None, None, reporter), **ledger}
    except (OotdError, OSError) as error:
        reporter.warn(
            f"{run.path} does not record its training games, and they cannot be looked up, so "
            f"they cannot be kept out of a score. {error}"
        )
        return ledger


def _training_games(run: RunFolder, saved: Config, env: UserFactory | None) -> GameSet:
    if env and _is_users(saved) and name_of(env) not in BUILT_IN:  # perhaps by another name
        return game_sets.user_world(saved, env, is_checked=True)
    if saved.games.env:
        return game_sets.open_games(saved, env, Reporter())
    if saved.games.folder:
        files = game_sets.folder_files(saved, run, divide=True, reporter=Reporter())
        return TextWorldGames({"train": files["train"], "valid": files["valid"]})
    return TextWorldGames({"train": cached(benchmark(saved.level, "train")[: saved.games.train])})
