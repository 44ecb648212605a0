"""Whether a finished run has learned, and if not, what its model gets wrong."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import sqrt
from random import Random
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.envs.pool import Pool
from ootd.envs.protocol import Game, GameSet
from ootd.envs.variety import Inventor
from ootd.experiments import game_sets
from ootd.experiments.accuracy import follow, true_graph
from ootd.experiments.evaluation import Performance, RandomPolicy, play
from ootd.experiments.held_out import SCORED, Division
from ootd.experiments.learners import true_labels
from ootd.settings.config import Config
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import tidy
from ootd.text.schema import Graph, Triple
from ootd.text.vocabulary import Vocabulary
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.scores import UNKNOWABLE
from ootd.world.simulator import ImaginedStep
from ootd.world.supposing import supposing
from ootd.world.tracker import Tracker, before_opening

_GAMES, _MOVES = 20, 25  # of the episodes on which a model is measured
_MADE_UP = 1 / 3  # the share of their commands
_SOUND = 0.9  # a part of the model that is right less often may be why a run failed
Diagnosis = dict[str, Any]
"""What `results.json` has under "diagnosis". A part that could not be measured is left out."""


def diagnose(
    model: Tracker,
    config: Config,
    division: Division,
    details: Mapping[str, Mapping[str, Mapping[str, Any]]],
    planner: str,
) -> Diagnosis:
    """Of the kept agent. `details` are its scores, as `Scorer.details` gives them.

    Its score is that of the usual `planner` or, if that was not scored, of the first that was.
    """
    games, held_out = division.games, division.reported(SCORED)
    world = model if isinstance(model, WorldModel) and config.has_games_facts else None
    valid = games.splits.get("valid", ())[:_GAMES]
    diagnosis: Diagnosis = {}
    if not (held_out or (world and valid)):
        return diagnosis
    with game_sets.open_pool(games, config, facts=bool(world)) as pool:
        if held_out:
            scored = next(iter(details.values()))
            planner = planner if planner in scored else next(iter(scored))
            scores = {split: details[split][planner] for split in held_out}
            at_random = {split: _at_random(pool, held_out[split], config) for split in held_out}
            diagnosis |= _against_chance(scores, at_random)
        if world and valid:
            episodes = _labelled_play(world, pool, valid, games, config)
            diagnosis |= _examine(world, episodes, config.games.text_alone) if episodes else {}
    if diagnosis.get("beats_random") is False and "reading" in diagnosis:
        diagnosis["cause"] = _likeliest_cause(diagnosis)
    return diagnosis


def _at_random(pool: Pool, games: Sequence[Game], config: Config) -> Performance:
    policy = RandomPolicy(config.commands, np.random.default_rng(0))
    return Performance.of(play(policy, pool, games, config.games.moves))


def _against_chance(
    scores: Mapping[Any, Mapping[str, Any]], at_random: Mapping[Any, Performance]
) -> Diagnosis:
    """On the first split, a gain beats random play if it is more than its standard error.

    So does a full score, as nothing could do better.
    """
    first = next(iter(scores))
    pairs = zip(scores[first]["score_by_game"], at_random[first].score_by_game, strict=True)
    gains = [ours - theirs for ours, theirs in pairs]
    error = stdev(gains) / sqrt(len(gains)) if len(gains) > 1 else 0.0
    return {
        "score": {split: scores[split]["score"] for split in scores},
        "random_score": {split: at_random[split].score for split in scores},
        "beats_random": round(fmean(gains) - error, 6) > 0 or scores[first]["score"] >= 100,
    }


def _labelled_play(
    world: WorldModel, pool: Pool, valid: Sequence[Game], games: GameSet, config: Config
) -> list[Episode]:
    """Episodes of `valid` whose graphs are as training labels them, or none if it has no facts."""
    vocabulary, random = _vocabulary(before_opening(world)), Random(0)
    labels = true_labels(config, vocabulary.schema, game_sets.goal_schema(config))
    made_up = _MADE_UP if games.checked.rejects else 0.0
    episodes = []
    for game in valid:
        steps = _wander(pool, game, vocabulary, config, made_up, random)
        if steps[0].graph is not None:
            episodes.append(Episode(game, [labels.label({0: step})[0] for step in steps]))
    return episodes


def _wander(
    pool: Pool, game: Game, vocabulary: Vocabulary, config: Config, made_up: float, random: Random
) -> list[Step]:
    """Random play, in which that share of the commands is not admissible, and so `foreign`."""
    inventor = Inventor(Lexicon(()), random, vocabulary.templates)
    steps = [pool.ask(game)]
    while len(steps) <= min(_MOVES, config.games.moves) and not steps[-1].is_final:
        considered = steps[-1].filtered(config.commands)
        inventor.hear(considered)
        failing = inventor.failing(steps[-1].commands) if random.random() < made_up else None
        steps.append(pool.ask(failing or random.choice(considered.commands)))
    return steps


class _Move(NamedTuple):
    before: Step
    after: Step
    belief: Belief
    """The model's own, before the move."""
    imagined: ImaginedStep


def _examine(world: WorldModel, episodes: Sequence[Episode], text_alone: bool) -> Diagnosis:
    """Of a model with facts, on labelled episodes. `text_alone`: the run is scored so."""
    works, beliefs = {}, []
    for setting in ["text_alone"] if text_alone else ["text_alone", "with_candidates"]:
        followed = _follow(world, episodes, listed=setting != "text_alone")
        moves = [*_moves(world, episodes, followed)]
        works[setting] = _share([(m.imagined.works > 0.5) != m.after.foreign for m in moves])
        beliefs += [belief for episode in followed for belief in episode]
        beliefs += [move.imagined.belief for move in moves]
    rules = _vocabulary(beliefs[0]).rules
    return {  # the last setting is the one that the run is scored in
        "steps": len(moves),
        "made_up": sum(move.after.foreign for move in moves),
        "reading": _reading(episodes, followed),
        "imagination": _imagination(world, [move for move in moves if not move.after.foreign]),
        "works": works,
        "beliefs": len(beliefs),
        "broken_rules": sum(bool(rules.broken(graph_of(belief))) for belief in beliefs),
    }


def _follow(world: WorldModel, episodes: Sequence[Episode], listed: bool) -> list[list[Belief]]:
    shown = [
        Episode(episode.game, [replace(step, listed=listed) for step in episode.steps])
        for episode in episodes
    ]
    # Warnings would be about texts and commands that are not the user's.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return follow(world, shown)


def _moves(
    world: WorldModel, episodes: Sequence[Episode], followed: Sequence[Sequence[Belief]]
) -> Iterator[_Move]:
    for episode, (*beliefs, _) in zip(episodes, followed, strict=True):
        imagined = world.imagine(beliefs, [step.action for step in episode.steps[1:]])
        for steps, belief, step in zip(pairwise(episode.steps), beliefs, imagined, strict=True):
            yield _Move(*steps, belief, step)


def _reading(episodes: Sequence[Episode], followed: Sequence[Sequence[Belief]]) -> Diagnosis:
    """An error counts at the text after which it appears, and not again while it lasts."""
    missed, invented, exact = Counter[str](), Counter[str](), []
    worst, max_errors = None, 0
    for episode, beliefs in zip(episodes, followed, strict=True):
        wrong: Graph = frozenset()
        for step, belief in zip(episode.steps, beliefs, strict=True):
            true = _truth(step, belief)
            earlier, wrong = wrong, true ^ graph_of(belief)
            new = wrong - earlier
            exact.append(not wrong)
            missed.update(relation for _, relation, _ in sorted(new & true))
            invented.update(relation for _, relation, _ in sorted(new - true))
            if len(new) > max_errors:
                max_errors = len(new)
                worst = {
                    "game": episode.game.name,
                    "command": None if step.opens else step.action,
                    "text": tidy(step.text),
                    "missed": sorted(map(list, new & true)),
                    "invented": sorted(map(list, new - true)),
                }
    return {
        "exact": _share(exact),
        "missed": dict(missed.most_common()),
        "invented": dict(invented.most_common()),
        "worst": worst,
    }


def _imagination(world: WorldModel, moves: Sequence[_Move]) -> Diagnosis:
    """Each move is imagined from the true facts, so that no error of reading counts."""
    starts = [supposing(world, move.belief, _truth(move.before, move.belief)) for move in moves]
    imagined = world.imagine(starts, [move.after.action for move in moves])
    exact, exact_if_foreseen = [], []
    for move, step in zip(moves, imagined, strict=True):
        known = {end for fact in move.before.graph or () for end in fact[::2]}
        known.update(_vocabulary(move.belief).schema.constants)
        wrong = graph_of(step.belief) ^ _truth(move.after, move.belief)
        exact.append(not any(_is_about(fact, known) for fact in wrong))
        if step.reveals <= UNKNOWABLE:
            exact_if_foreseen.append(exact[-1])
    return {
        "exact": _share(exact),
        "foreseen": len(exact_if_foreseen) / len(exact) if exact else None,
        "exact_if_foreseen": _share(exact_if_foreseen),
    }


def _likeliest_cause(diagnosis: Diagnosis) -> str:
    """Whichever of "reading" and "imagination" is right less often, or "neither" if both are sound.

    A plan needs steps that are foreseen, and `works` in the setting that the run is scored in.
    """
    works = diagnosis["works"].get("with_candidates", diagnosis["works"]["text_alone"])
    shares = {
        "reading": diagnosis["reading"]["exact"],
        "imagination": min(diagnosis["imagination"]["exact_if_foreseen"] or 0.0, works or 0.0),
    }
    worse = min(shares, key=shares.__getitem__)
    return worse if shares[worse] < _SOUND else "neither"


def _is_about(fact: Triple, known: set[str]) -> bool:
    return fact[0] in known and (fact[2] in known or fact[2].isdecimal())


def _truth(step: Step, belief: Belief) -> Graph:
    return true_graph(step, contents(belief).reader)


def _vocabulary(belief: Belief) -> Vocabulary:
    return contents(belief).reader.vocabulary


def _share(checks: Sequence[bool]) -> float | None:
    return fmean(checks) if checks else None
