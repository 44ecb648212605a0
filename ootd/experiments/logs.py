"""Making logs fit to train on, and judging a model on the part of them that it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from ootd.agents.loading import load_world
from ootd.agents.world_model import WorldModel
from ootd.envs import transcripts
from ootd.envs.episode import Episode, Step
from ootd.envs.protocol import Game
from ootd.experiments.accuracy import follow_text
from ootd.experiments.found import FOUND, find_in, lacks_facts, say_refusals
from ootd.experiments.teaching import Teacher
from ootd.files import as_path, write_whole
from ootd.learning.finding import goals
from ootd.learning.finding.events import find_interpreter
from ootd.learning.finding.rehearsal import rehearsals
from ootd.progress import Reporter, counted
from ootd.settings.config import Config
from ootd.settings.tables import Tables
from ootd.store.run_folder import RunFolder
from ootd.world.scores import LIKELY

_HELD_OUT, _MAX_HELD_OUT, _MIN_EPISODES = 0.1, 200, 20
_SCARCE = 8  # wins of a task, of which none can be spared
_MADE_UP = Game("train", 0, "a rehearsal")
_AT_ONCE = 20  # episodes
_FAMILIAR = 0.5  # the share of the successes that a model must allow, for its facts to be kept
_GENTLE, _ADAPTING, _MAX_RATE = 0.05, 600, 1  # of the learning rate; updates; those per move


class Logs(NamedTuple):
    episodes: Sequence[Episode]
    """To train on, each with candidates and, for a model of facts, with those."""
    settings: Tables
    held_out: Sequence[Sequence[Step]] = ()
    made_up: Sequence[Episode] = ()
    """To train on besides. They are no recorded steps."""
    page: str = ""
    """Of what was found."""
    adapts: bool = False
    """Their labels are the beliefs of the model that the run starts from."""

    def keep(self, folder: RunFolder) -> None:
        if self.page:
            write_whole(folder.facts, self.page)
        if self.held_out:
            transcripts.write(folder.held_out, self.held_out)


def read_transcripts(config: Config) -> list[Episode]:
    return transcripts.read(map(as_path, config.games.transcripts))


def prepare(episodes: Sequence[Episode], config: Config, reporter: Reporter) -> Logs:
    """What the logs lack is found in them: facts and goals for the main network, and candidates."""
    reporter.say(_contents(episodes))
    finds_facts = lacks_facts(episodes, config)
    if all(episode.steps[0].commands for episode in episodes) and not finds_facts:
        return Logs(episodes, {})
    random = Random(config.seed)
    training, held_out = _divide(episodes, random) if finds_facts else (episodes, [])
    if finds_facts and (adapted := _taught(training, held_out, config, reporter)):
        return adapted
    if not (found := find_in(training, config, reporter)):
        return Logs(episodes, {})
    if not finds_facts:
        return Logs([*map(_with_own_facts, found.episodes, training)], {})
    label = found.annotator.label
    made_up = rehearsals(found.annotator, [episode.steps for episode in training], random)
    return Logs(
        found.episodes,
        FOUND,
        [[*map(_as_logged, label(episode.steps))] for episode in held_out],
        [Episode(_MADE_UP, label(steps)) for steps in made_up],
        found.page(),
    )


def _taught(
    training: Sequence[Episode], held_out: Sequence[Episode], config: Config, reporter: Reporter
) -> Logs | None:
    """With the facts of the run's `init`, if that has any and knows this world."""
    saved = RunFolder.named(config.init).read_settings() if config.init else None
    if not (saved and saved.has_main_network) or (config.finds_facts and not saved.finds_facts):
        return None
    logged = [episode.steps for episode in training]
    teacher = Teacher(load_world(config.init), logged)
    share = teacher.familiarity(logged[:: len(logged) // _AT_ONCE + 1])
    known = f"{config.init} allows {share:.0%} of the commands that worked"
    if share < _FAMILIAR:
        reporter.warn(f"{known}, so its facts do not fit these logs. New ones are found.")
        return None
    reporter.say(f"{known}, so the run keeps its facts, goals and rules.")
    episodes = [*map(Episode, (episode.game for episode in training), teacher.label(logged))]
    say_refusals(episodes, reporter)
    moves = sum(episode.moves for episode in episodes)
    settings: Tables = {
        "labels": {"source": saved.labels.source},
        "model": {name: getattr(saved.model, name) for name in ("reward_unit", "hide_identity")},
        "learning": {
            "learning_rate": _GENTLE * config.learning.learning_rate,
            "updates_per_step": round(min(_ADAPTING / moves, _MAX_RATE), 6),
        },
    }
    checked = [[*map(_as_logged, steps)] for steps in teacher.label([e.steps for e in held_out])]
    page = RunFolder.named(config.init).facts
    kept = page.read_text(encoding="utf-8") if page.exists() else ""
    return Logs(episodes, settings, checked, page=kept, adapts=True)


def _with_own_facts(labelled: Episode, logged: Episode) -> Episode:
    pairs = zip(labelled.steps, logged.steps, strict=True)
    steps = [replace(own, commands=found.commands, foreign=found.foreign) for found, own in pairs]
    return Episode(logged.game, steps)


def _as_logged(step: Step) -> Step:
    return replace(step, commands=(), graph=None, goal=frozenset())


def _divide(episodes: Sequence[Episode], random: Random) -> tuple[list[Episode], list[Episode]]:
    """Those to train on, and those held out. The few wins of a task all stay in training."""
    if len(episodes) < _MIN_EPISODES:
        return [*episodes], []
    size = min(round(_HELD_OUT * len(episodes)), _MAX_HELD_OUT)
    sample = random.sample(episodes, min(len(episodes), 5 * _MAX_HELD_OUT))
    interpreter = find_interpreter([episode.steps for episode in sample])
    won = [episode for episode in sample if episode.steps[-1].won]
    tasks = {episode: goals.fillings_in(interpreter.trace(episode.steps[:1])) for episode in won}
    wins = Counter(form for forms in tasks.values() for form in forms)
    spare = (
        e for e in sample if e.moves and all(wins[form] > _SCARCE for form in tasks.get(e, ()))
    )
    held_out = dict.fromkeys([*spare][:size])
    return [episode for episode in episodes if episode not in held_out], [*held_out]


def _contents(episodes: Sequence[Episode]) -> str:
    """A summary, from which a user can see whether the logs' rewards and endings were read."""
    won = sum(episode.steps[-1].won for episode in episodes)
    lost = sum(episode.steps[-1].lost for episode in episodes)
    paid = sum(bool(step.reward) for episode in episodes for step in episode.steps)
    found = f"{counted(len(episodes), 'episode')}: {won:,} won, {lost:,} lost"
    hint = "" if won or lost or paid else " The keys for those are won, lost and reward."
    return f"The transcripts have {found}, and {counted(paid, 'move')} with a reward.{hint}"


def foresight(world: WorldModel, episodes: Sequence[Episode]) -> dict[str, Any]:
    """How well it foresees failures and wins, from text alone. A chance above a half counts."""
    counts = Counter[tuple[str, bool, bool]]()  # whether it was foreseen, and whether it happened
    for episode, (*beliefs, _) in follow_text(world, episodes):
        imagined = world.imagine(beliefs, [step.action for step in episode.steps[1:]])
        for step, guess in zip(episode.steps[1:], imagined, strict=True):
            counts["failures", guess.works < LIKELY, step.foreign] += 1
            counts["wins", guess.won > 0.5, step.won] += 1
    figures: dict[str, Any] = {"episodes": len(episodes), "moves": sum(e.moves for e in episodes)}
    for kind in ("failures", "wins"):
        both = counts[kind, True, True]
        foreseen, happened = both + counts[kind, True, False], both + counts[kind, False, True]
        figures[kind] = {
            "count": happened,
            "precision": both / foreseen if foreseen else None,
            "recall": both / happened if happened else None,
        }
    return figures
