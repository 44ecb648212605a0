"""A brief check of a user's environment, for what no single answer can show."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from random import Random

from ootd.envs.episode import Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Checked, Game
from ootd.envs.user_environment import REPEATS_SEEDS, SHARES_STATE, EnvironmentRaised
from ootd.errors import OotdError
from ootd.settings.games import Split
from ootd.text.normalise import normalise
from ootd.text.schema import PLAYER

_MOVES = 15  # of each episode
_NONSENSE = "ponder the orb"
_KEYS = {"graph": "facts", "commands": "admissible_commands", "last": "endings"}
_Play = tuple[Game, list[Step]]


def check(pool: Pool, splits: Mapping[Split, Sequence[Game]]) -> Checked:
    """Play two games twice each, and raise an error that names what is wrong.

    The `pool` may have one worker at most, so that its games share a process.
    """
    for games in splits.values():
        pool.ask(games[0])
    random = Random(0)
    plays = [(game, wander(pool, game, random)) for game in islice(cycle(splits["train"]), 2)]
    if difference := _replay(pool, plays):
        alone = _replay(pool, plays[:1]) or _replay(pool, plays[1:])
        raise OotdError(
            f"Your environment's seed does not repeat: {alone} when it was played again. "
            f"{REPEATS_SEEDS}."
            if alone
            else f"Your environments share their state: {difference} when another was played "
            f"beside it. {SHARES_STATE}."
        )
    _check_names([step for _, steps in plays for step in steps])
    moves = 2 * sum(len(steps) - 1 for _, steps in plays)
    return Checked(moves + 1, _rejects(pool, splits["train"][0]))


def wander(pool: Pool, game: Game, random: Random, moves: int = _MOVES) -> list[Step]:
    """An episode of random commands."""
    steps = [pool.ask(game)]
    while len(steps) <= moves and not steps[-1].is_final:
        steps.append(pool.ask(random.choice(steps[-1].commands)))
    return steps


def _replay(pool: Pool, plays: Sequence[_Play]) -> str | None:
    """Plays them side by side, and gives the first difference."""
    for move in range(max(len(steps) for _, steps in plays)):
        for env_id, (game, steps) in enumerate(plays):
            if move < len(steps):
                again = pool.ask(steps[move].action if move else game, env_id)
                for part, value in vars(steps[move]).items():
                    if value != getattr(again, part):
                        return f"{game.name} gave other {_KEYS.get(part, part)} at move {move}"
    return None


def _rejects(pool: Pool, game: Game) -> bool:
    pool.ask(game)
    try:
        step = pool.ask(_NONSENSE)
    except EnvironmentRaised:
        return False
    return not step.ended


def _check_names(steps: Sequence[Step]) -> None:
    said = " ".join(" ".join(map(normalise, [step.text, *step.commands])) for step in steps)
    subjects = {fact[0] for step in steps for fact in step.graph or ()} - {PLAYER}
    untold = sorted(subject for subject in subjects if subject not in said)
    if untold and len(untold) == len(subjects):
        raise OotdError(
            f"Your environment's facts name things, such as {untold[0]!r}, that its text and "
            'commands never do. Spell each as the text does, and call the player "player".'
        )
