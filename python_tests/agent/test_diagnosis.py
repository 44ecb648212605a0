"""What a run says of itself. The model here is scripted, so that each of its errors is known."""

import json
from dataclasses import asdict, dataclass, replace
from types import SimpleNamespace

import pytest
import torch

from ootd.agents.table import new_network, new_tracker
from ootd.agents.world_model import WorldModel
from ootd.envs.protocol import Checked, Domain, GameSet
from ootd.envs.worlds import numbered
from ootd.experiments import diagnosis as module
from ootd.experiments.diagnosis import diagnose
from ootd.experiments.evaluation import Performance
from ootd.experiments.held_out import Division
from ootd.experiments.learners import first_vocabulary
from ootd.experiments.presets import resolve
from ootd.experiments.summaries import say_diagnosis, say_parsed
from ootd.progress import Reporter
from ootd.text.lexicon import Lexicon
from ootd.text.readings import Readings
from ootd.text.rules import IT, Rules
from ootd.text.schema import Schema
from ootd.text.vocabulary import Vocabulary

SCHEMA = Schema(("is", "in"), ("player", "off", "on"), (), (), learned=True)
ON, OFF = frozenset({("lamp", "is", "on")}), frozenset({("lamp", "is", "off")})
MOTH = frozenset({("moth", "in", "lamp")})
RULES = Rules(exclusions=(((IT, "is", "off"), (IT, "is", "on")),), states=SCHEMA.constants)
VOCABULARY = replace(
    Vocabulary(SCHEMA, Lexicon(["lamp"]), (), frozenset(), SCHEMA.constants, 64).started(),
    rules=RULES,
)
GAMES, MOVES = 4, 20


class Lamp:
    """Lighting it first brings a moth. Only an even game pays, for its first move."""

    def __init__(self, split):
        pass

    def reset(self, *, seed):
        self.facts, self.pay = OFF, float(seed % 2 == 0)
        return "The lamp is off.", self.info()

    def step(self, command):
        text, pay = "No.", self.pay
        if command in self.info()["admissible_commands"]:
            self.facts = after(self.facts, command) | MOTH
            text = "The lamp is on, and has a moth." if self.facts >= ON else "The lamp is off."
        self.pay = 0.0
        return text, pay, False, False, self.info()

    def info(self):
        commands = ["light lamp" if self.facts >= OFF else "douse lamp"]
        return {"admissible_commands": commands, "facts": self.facts}


def after(facts, command):
    state = {"light lamp": ON, "douse lamp": OFF}.get(command)
    return facts - ON - OFF | state if state else facts


@dataclass(frozen=True)
class Held:
    graph: frozenset
    listed: tuple | None = None


class Scripted(WorldModel):
    """Right in all that can be known, but for its `flaws`."""

    def __init__(self, *flaws):
        self.flaws = flaws

    def begin(self, openings, lists):
        return [Held(OFF, listed) for listed in lists]

    def observe(self, beliefs, commands, texts, lists, rejected=None):
        assert rejected is None
        graphs = []
        for belief, command, text in zip(beliefs, commands, texts, strict=True):
            graph = belief.graph if text == "No." else after(belief.graph, command)
            if "moth" in text:
                graph |= OFF if "misreads" in self.flaws else MOTH
            graphs.append(graph)
        return [*map(Held, graphs, lists)]

    def imagine(self, beliefs, commands):
        steps = []
        for belief, command in zip(beliefs, commands, strict=True):
            admissible = ["douse lamp" if belief.graph >= ON else "light lamp"]
            works = command in (belief.listed or admissible)
            is_changed = works and not ("never douses" in self.flaws and "douse" in command)
            graph = after(belief.graph, command) if is_changed else belief.graph
            works = works or ("trusts" in self.flaws and belief.listed is None)
            reveals = float("doubts" in self.flaws and "douse" in command)
            steps.append(SimpleNamespace(belief=Held(graph), works=float(works), reveals=reveals))
        return steps


class Listener(Reporter):
    def __init__(self):
        self.said, self.warnings = [], []

    def say(self, message):
        self.said.append(message)

    def warn(self, message):
        self.warnings.append(message)


def diagnosed(
    model, scores=(0,) * GAMES, rejects=True, usual="goal", splits=("valid", "test"), **games
):
    config = resolve({"games": {"env": "lamp:Lamp", "moves": MOVES, **games}})
    listed = {split: [*numbered(split, range(GAMES))] for split in splits}
    game_set = GameSet(listed, Lamp, is_local=True, checked=Checked(0, rejects))
    own = Performance(sum(scores) / GAMES, 0, 0, None, GAMES, (), scores)
    return diagnose(model, config, Division(game_set, {}), {"test": {"goal": asdict(own)}}, usual)


@pytest.fixture
def scripted(monkeypatch):
    """The diagnosis of a model with those flaws."""
    held = SimpleNamespace(reader=SimpleNamespace(vocabulary=VOCABULARY, readings=Readings()))
    monkeypatch.setattr(module, "contents", lambda belief: held)
    monkeypatch.setattr(module, "before_opening", lambda world: Held(frozenset()))
    monkeypatch.setattr(module, "graph_of", lambda belief: belief.graph)
    monkeypatch.setattr(module, "supposing", lambda _, belief, graph: replace(belief, graph=graph))
    return lambda *flaws, **options: diagnosed(Scripted(*flaws), **options)


def told(diagnosis):
    listener = Listener()
    say_diagnosis(json.loads(json.dumps(diagnosis)), listener)
    return "\n".join(listener.said), "\n".join(listener.warnings)


def test_a_sound_model_has_no_error_and_is_not_asked_to_foresee_a_new_thing(scripted):
    found = scripted()
    assert found["steps"] == GAMES * MOVES
    assert found["made_up"] / found["steps"] == pytest.approx(1 / 3, abs=0.12)
    assert found["reading"] == {"exact": 1, "missed": {}, "invented": {}, "worst": None}
    assert found["imagination"] == {"exact": 1, "foreseen": 1, "exact_if_foreseen": 1}
    assert found["works"] == {"text_alone": 1, "with_candidates": 1}
    assert (found["broken_rules"], found["cause"]) == (0, "neither")


def test_a_misread_text_is_named_and_does_not_count_against_imagination(scripted):
    found = scripted("misreads")
    reading = found["reading"]
    assert reading["missed"] == {"in": GAMES}  # once, although it is never mended
    assert [*reading["invented"]] == ["is"]
    assert reading["worst"]["command"] == "light lamp"
    assert (found["imagination"]["exact"], found["cause"]) == (1, "reading")
    assert 0 < found["broken_rules"] < found["beliefs"]
    said, warning = told(found)
    assert "of valid: The lamp is on, and has a moth." in said
    assert "missed (moth, in, lamp)" in said and "invented (lamp, is, off)" in said
    assert "no better than random play. The likeliest cause is reading" in warning


def test_imagination_is_judged_on_all_steps_and_on_those_that_it_expects_to_foresee(scripted):
    found = scripted("never douses")
    assert found["imagination"]["exact"] == pytest.approx(0.5, abs=0.05)
    assert (found["reading"]["exact"], found["cause"]) == (1, "imagination")
    modest = scripted("never douses", "doubts")["imagination"]
    assert modest["exact"] == modest["foreseen"] == found["imagination"]["exact"]
    assert modest["exact_if_foreseen"] == 1


def test_works_is_judged_without_candidates_and_with_them_if_the_run_has_them(scripted):
    found = scripted("trusts")
    taken = pytest.approx(1 - found["made_up"] / found["steps"])
    assert (found["works"], found["cause"]) == (
        {"text_alone": taken, "with_candidates": 1},
        "neither",
    )
    alone = scripted("trusts", text_alone=True)
    assert (alone["works"], alone["cause"]) == ({"text_alone": taken}, "imagination")


def test_no_command_is_made_up_for_an_environment_that_does_not_take_them(scripted):
    assert scripted(rejects=False)["made_up"] == 0


@pytest.mark.parametrize(
    ("scores", "beats"),
    [((100, 0, 100, 0), False), ((0, 100, 100, 100), False), ((100, 100, 100, 50), True)],
)
def test_any_agent_is_warned_unless_it_beats_random_play_by_more_than_noise(scores, beats):
    found = diagnosed(None, scores)
    score = sum(scores) / GAMES
    assert found == {"score": {"test": score}, "random_score": {"test": 50}, "beats_random": beats}
    said, warning = told(found)
    assert said == f"The agent scores {score:.1f} on test, where random play scores 50.0."
    assert ("no better than random" in warning) != beats


def test_another_planner_stands_in_for_a_usual_one_that_was_not_scored():
    assert diagnosed(None, (100,) * GAMES, usual="dyna-q+mcts")["score"] == {"test": 100}


def test_a_run_with_no_games_has_nothing_to_say(scripted):
    assert scripted(splits=()) == {}
    assert told({}) == ("", "")


def test_a_real_network_is_diagnosed(untrained_lamp_model):
    found = diagnosed(untrained_lamp_model)
    assert found["steps"] == GAMES * MOVES
    assert found["reading"]["exact"] < 0.9
    assert found["cause"] in told(found)[1]


@pytest.fixture
def untrained_lamp_model():
    config = resolve({"preset": "smoke", "games": {"env": "lamp:Lamp"}})
    domain = Domain(SCHEMA, {"lamp", "moth"}, {"lamp", "moth"}, set())
    vocabulary = first_vocabulary(config, domain).including("", ["light lamp", "douse lamp"])
    torch.manual_seed(0)
    return new_tracker(new_network(config, vocabulary).eval(), config)


def test_what_was_parsed_is_shown_readably_and_stays_short():
    schema = Schema(("is", "stock"), ("player", "0", "1", "2", "raw"), (), (), learned=True)
    schema = replace(schema, count_relations=("stock",))
    lexicon = Lexicon(["axe", "log"], arity=4, counts=3)
    vocabulary = Vocabulary(schema, lexicon, (), frozenset(), schema.constants, 999).started()
    few, many = Listener(), Listener()
    say_parsed(vocabulary.including("", ["make 1 axe from 2 log", "rest"]), few)
    assert few.said == [
        "Relations: is, stock. States: raw. Counts: 0 to 2, in stock. Names: axe, log.",
        "Commands: make A B from C D; rest.",
    ]
    crowded = vocabulary.naming(f"thing{n}" for n in range(500))
    say_parsed(crowded.including("", [f"verb{n} log" for n in range(300)]), many)
    assert many.said[0].endswith("and 496 more.") and many.said[1].endswith("and 288 more.")
    assert len("".join(many.said)) < 400
