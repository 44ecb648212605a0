"""The first look at a world that brings no schema: its first steps, and the settings they imply."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from ootd.envs.episode import Episode, Step
from ootd.envs.protocol import Domain, GameSet
from ootd.errors import OotdError
from ootd.experiments.found import FOUND, Found, find_in, lacks_facts
from ootd.experiments.game_sets import goal_schema, open_pool
from ootd.experiments.learners import true_labels
from ootd.experiments.presets import resolve
from ootd.experiments.wandering import Wanderer
from ootd.learning.census import Census
from ootd.learning.labels import NoLabels
from ootd.progress import Reporter, counted
from ootd.settings.config import Config
from ootd.settings.tables import Tables, flatten, merge
from ootd.text.commands import CommandFilter, parse
from ootd.text.kinds import kind_of
from ootd.text.schema import PLAYER, Schema
from ootd.text.vocabulary import Vocabulary, formless

_SHARE, _MAX_MOVES = 0.1, 2000  # of a run's real steps
_FINDING_SHARE, _MAX_FINDING_MOVES = 1 / 3, 10_000  # in a world with no facts
_UPDATES, _SMOKE_UPDATES = 4000, 150  # in a run on transcripts
_MOSTLY = 0.5  # of the steps that pay
_KINDS_HIDDEN = 0.15
"""`model.hide_identity` where names are kinds, as in "mug 2", and so say what a thing can do."""
_MAX_RATE = 5  # updates for each move
_MAX_REJECTED_FORMS = 100  # that a model keeps, of those which were never admissible
_ANY = Schema((), (PLAYER,), (), (), learned=True)


class Survey(NamedTuple):
    episodes: Sequence[Episode]
    moves: int
    """The real steps that it took."""
    settings: Tables
    """Those that the steps imply. The user's settings override them."""
    found: Found | None = None
    """In games that give no facts."""
    adapts: bool = False
    """Its labels are those of the run's `init`, whose whole vocabulary the run therefore keeps."""

    def steps(self) -> Iterator[dict[int, Step]]:
        return ({0: step} for episode in self.episodes for step in episode.steps)

    def with_forms(self, vocabulary: Vocabulary, commands: CommandFilter) -> Vocabulary:
        """With those of the admissible commands, but for any that may only hide a name."""
        steps = [step[0].filtered(commands) for step in self.steps()]
        listed = dict.fromkeys(command for step in steps for command in step.commands)
        if not vocabulary.loose:
            return vocabulary.including("", listed)
        played = (step.action for step in steps if not step.foreign and step.action in listed)
        vocabulary = vocabulary.including("", played)
        for command in sorted(
            listed, key=lambda command: -len(parse(command, vocabulary.lexicon)[1])
        ):
            if not vocabulary.may_hide_a_name(command):
                vocabulary = vocabulary.including("", [command])
        return vocabulary

    def with_few_forms(self, vocabulary: Vocabulary) -> "Survey":
        """A logged agent may make up forms of command without end. The rare ones become one."""
        foreign = [step.action for logged in self.episodes for step in logged.steps if step.foreign]
        parsed = {command: parse(command, vocabulary.lexicon) for command in foreign}
        forms = Counter(parsed[command][0] for command in foreign)
        made_up = [form for form, _ in forms.most_common() if form not in vocabulary.template_index]
        rare = {*made_up[_MAX_REJECTED_FORMS:]}

        def plain(step: Step) -> Step:
            if not step.foreign or parsed[step.action][0] not in rare:
                return step
            return replace(step, action=formless(parsed[step.action][1]))

        episodes = [Episode(logged.game, [*map(plain, logged.steps)]) for logged in self.episodes]
        return self._replace(episodes=episodes)

    def config(self, layers: Sequence[Tables]) -> Config:
        implied = flatten(merge(self.settings)).get("objective.kind")
        given = flatten(merge(*layers)).get("objective.kind")
        if (implied, given) == ("ss", "os"):
            raise OotdError(
                "The objective os needs facts, and there are none. Use the objective ss."
            )
        return resolve(self.settings, *layers)

    def domain(self, config: Config) -> Domain:
        census = Census()
        labeller = true_labels(config, _ANY, goal_schema(config))
        labeller = labeller if config.has_world_model else NoLabels()
        for steps in self.steps():
            census.add(0, labeller.label(steps)[0].filtered(config.commands))
        return census.domain()


def survey(config: Config, source: GameSet | Sequence[Episode], reporter: Reporter) -> Survey:
    """Of the episodes of transcripts, or of games that are now played at random."""
    if isinstance(source, Sequence):
        moves = sum(episode.moves for episode in source)
        settings: Tables = {"env_steps": moves, "learning": _rate(config, moves)}
        return Survey(source, 0, merge(settings, _implied(source, config, reporter)))
    with open_pool(source, config, facts=not config.finds_facts) as pool:
        wanderer = Wanderer(config, pool, source.splits["train"])
        wanderer.wander(max(1, min(int(_SHARE * config.env_steps), _MAX_MOVES)), reporter)
        played, found = wanderer.episodes, None
        if lacks_facts(played, config):
            moves = min(int(_FINDING_SHARE * config.env_steps), _MAX_FINDING_MOVES)
            wanderer.prospect(moves, reporter)
            found = find_in(wanderer.bare_episodes(), config, reporter)
    played = found.episodes if found else played
    settings = merge(FOUND if found else {}, _implied(played, config, reporter))
    if not source.checked.rejects:
        reporter.say("It takes only admissible commands, so training plays no others.")
        settings["variety"] = {"alone": 0.0, "padded": 0.0, "replaced": 0.0}
    return Survey(played, wanderer.moves + source.checked.moves, settings, found)


def _rate(config: Config, moves: int) -> Tables:
    """Short transcripts are learned from more often. `smoke` is brief, however long they are."""
    rate = max(config.learning.updates_per_step, _UPDATES / moves)
    rate = _SMOKE_UPDATES / moves if config.preset == "smoke" else rate
    return {"updates_per_step": round(min(rate, _MAX_RATE), 3) or rate}


def _say_undecided(episodes: Sequence[Episode], reporter: Reporter) -> None:
    ends = (episode.steps[-1] for episode in episodes)
    if rewards := [end.reward for end in ends if end.ended and not (end.won or end.lost)]:
        reporter.say(
            f"{counted(len(rewards), 'episode')} ended neither won nor lost, such as with a "
            f"reward of {rewards[0]:g}. If that is wrong, give the key won."
        )


def _implied(episodes: Sequence[Episode], config: Config, reporter: Reporter) -> Tables:
    _say_undecided(episodes, reporter)
    if not config.has_world_model:
        return {}
    steps = [step for episode in episodes for step in episode.steps]
    has_facts, has_goals = any(step.graph for step in steps), any(step.goal for step in steps)
    gains = [step.reward for step in steps if step.reward > 0] or [steps[0].max_score]
    has_points = config.learning.rewards  # or else they must change nothing
    unit: Tables = {"model": {"reward_unit": float(f"{median(gains):.3g}")}} if has_points else {}
    if has_facts and config.objective.kind == "os":
        things = {fact[0] for step in steps for fact in step.graph or ()}
        if config.has_main_network and any(kind_of(thing) != thing for thing in things):
            unit = merge(unit, {"model": {"hide_identity": _KINDS_HIDDEN}})
        endings = [step.ended for step in steps if step.reward and has_points]
        pays_on_the_way = endings.count(False) > _MOSTLY * len(endings)
        # A goal that must first be found, such as a recipe, is only one stage of such a game.
        is_a_stage = pays_on_the_way and not any(step.goal for step in steps if step.opens)
        if not has_goals or is_a_stage or config.agent == "oo-dqn":  # which imagines no plan
            return unit
        # Where points come only at the end, a plan for the goal leaves Q little to do.
        learning = {} if pays_on_the_way else {"head_updates": 1, "imagined": 0}
        return unit | {"goals": {"read": True}, "learning": learning}
    if not has_facts:
        reporter.say("There are no facts to learn from, so the objective is ss.")
    labels = {"source": "recipes" if has_goals else "none"}
    return merge(unit, {"objective": "ss", "labels": labels})
