"""Facts, rules and goals that are found with no labels are those of the world."""

import functools
from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from blocksworld import Blocksworld
from courier import Courier
from engine_room import EngineRoom
from logged import REFUSAL, House, episode

from ootd.envs import transcripts
from ootd.envs.episode import Step
from ootd.learning.finding import page
from ootd.learning.finding.clauses import clauses, find_leads, introductions
from ootd.learning.finding.events import Form, Interpreter
from ootd.learning.finding.facts import Pattern
from ootd.learning.finding.findings import find
from ootd.learning.finding.labelling import Annotator
from ootd.learning.finding.naming import labels_of
from ootd.learning.finding.payoffs import lasting, worded_alike
from ootd.learning.finding.refusals import find_refusals
from ootd.learning.finding.rehearsal import rehearsals
from ootd.text.grounding import unmet
from ootd.text.lexicon import Lexicon
from ootd.text.normalise import normalise


def steps_of(episodes):
    return [logged.steps for logged in transcripts.from_python(episodes)]


@functools.cache
def house_logs():
    return steps_of(episode(seed) for seed in range(150))


@functools.cache
def of_the_house():
    return Annotator(find(house_logs()))


def test_the_rules_of_a_log_allow_just_the_commands_that_work():
    wrong = total = 0
    for seed in range(1000, 1020):
        house, (steps,) = House(seed), steps_of([episode(seed)])
        for step in of_the_house().label(steps)[1:-1]:
            house.step(step.action)
            wrong, total = wrong + ({*step.commands} != {*house.commands()}), total + 1
            assert {*step.commands} >= {*house.commands()}
            assert step.foreign == (step.text == REFUSAL)
    assert total > 200 and not wrong


def test_a_goal_holds_at_the_win_and_not_before():
    labelled = [*map(of_the_house().label, steps_of(map(episode, range(1000, 1040))))]
    steps = [step for steps in labelled for step in steps]
    assert sum(step.won for step in steps) > 10
    assert [not unmet(step.goal, step.graph) for step in steps] == [step.won for step in steps]


def test_the_goal_of_an_experts_logs_has_the_place_although_no_move_shows_that_it_matters():
    annotator = Annotator(find(steps_of(episode(seed, "", skill=1) for seed in range(40))))
    (steps,) = steps_of([episode(77, "", skill=1)])
    kind, home = House(77).thing[:-2], House(77).home[:-2]
    assert (kind, "left at", home) in annotator.label(steps)[0].goal


def test_a_goal_is_about_each_name_of_its_task_although_one_fact_tells_the_wins():
    logs = []
    for house in (House(seed, "warm") for seed in range(40)):
        task = f"You must show a {house.thing[:-2]} at forge."
        steps = [{"text": f"{house.opening.splitlines()[0]}\n{task}"}]
        while house.at != "forge 1":
            steps.append({"command": (command := house.best()), "text": house.step(command)})
        logs.append([*steps[:-1], steps[-1] | {"won": True}])
    logs = steps_of(logs)
    goal = Annotator(find([*logs, *house_logs()])).label(logs[-1])[0].goal
    assert goal == {("player", "has grabbed", house.thing[:-2]), ("player", "at", "forge")}


def test_a_command_that_no_log_tried_from_afar_needs_the_player_at_its_thing():
    def leaves_a_chest_shut(step, later):
        return step["text"].endswith("is shut.") and later["command"][5:] != step["command"][8:]

    house, away = House(0), ["walk to chest 1", "walk to desk 1", "walk to chest 1", "open chest 1"]
    detour = [{"text": house.opening}, *({"command": c, "text": house.step(c)} for c in away)]
    logs = [episode(seed) for seed in range(200)]
    logs = [log for log in logs if not any(map(leaves_a_chest_shut, log, log[1:]))]
    steps = Annotator(find(steps_of(logs))).label(*steps_of([detour]))
    assert ["open chest 1" in step.commands for step in steps[:4]] == [False, True, False, True]
    annotator = Annotator(find(steps_of([*logs, detour])))  # one return shows that one may
    assert "walk to chest 1" in annotator.label(*steps_of([detour[:3]]))[2].commands


def test_an_expert_is_taken_to_need_its_place_although_two_things_may_share_one():
    logs = [episode(seed, "", skill=1) for seed in range(150)]
    for log in logs[:3]:
        at = next(at for at, step in enumerate(log) if step.get("command", "").startswith("grab"))
        log.insert(at, {"command": "walk to tub 1", "text": "At the tub 1, you see nothing."})
    findings = find(steps_of(logs))
    (rule,) = (rule for form, rule in findings.rules.items() if form.words.startswith("grab"))
    assert any(need.fact.is_single and need.scope == (1,) for need in rule.needs)


def test_a_command_makes_a_state_if_the_text_tells_that_anew_after_it():
    def shutting(seed):
        house, chest = House(seed), f"chest {1 + seed % 2}"
        steps = [{"text": house.opening}]
        for verb in ("walk to", "open", "slam", "walk to desk 1", "walk to"):
            command = verb if verb.endswith("1") else f"{verb} {chest}"
            house.shut |= {chest} if verb == "slam" else set()
            text = f"You slam the {chest}." if verb == "slam" else house.step(command)
            steps.append({"command": command, "text": text})
        return steps

    logs = steps_of(map(shutting, range(10)))
    steps = Annotator(find([*house_logs(), *logs])).label(logs[0])
    is_shut = [("chest 1", "is", "shut") in step.graph for step in steps]
    assert is_shut == [False, True, False, True, True, True]
    can_grab = [any(command.startswith("grab") for command in step.commands) for step in steps]
    assert can_grab[:4] == [False, False, True, False]


def test_a_task_that_no_episode_won_is_read_like_one_that_is_worded_alike():
    logs = [episode(seed, ["", "wash"][seed % 2]) for seed in range(100)]
    logs += [episode(seed, "warm", skill=0.8, moves=6) for seed in range(100, 140)]
    logs = [log for log in logs if not ("warmed" in log[0]["text"] and log[-1].get("won"))]
    (steps,) = steps_of([episode(7, "warm")])
    kind, home = House(7).thing[:-2], House(7).home[:-2]
    goal = Annotator(find(steps_of(logs))).label(steps)[0].goal
    assert goal == {(kind, "is", "warmed"), (kind, "at", home)}


def test_an_episode_whose_ending_is_not_told_is_won_if_it_meets_its_goal():
    *earlier, last = episode(3, skill=1)
    untold = [*earlier, {"command": last["command"], "text": last["text"]}]
    whole, cut = map(of_the_house().label, steps_of([untold, untold[:-1]]))
    assert (whole[-1].won, cut[-1].won) == (True, False)


def test_made_up_steps_are_answered_as_the_game_would_and_leave_the_task():
    houses = {}
    for seed in range(150):
        houses.setdefault(House(seed).opening, []).append(seed)
    made_up = [*rehearsals(of_the_house(), house_logs(), Random(0))]
    replayed = []
    for opening, *steps in made_up:
        for house in map(House, houses[opening.text]):
            if all(normalise(house.step(s.action)) == normalise(s.text) for s in steps):
                replayed.append(house)
                break
    assert len(replayed) > 0.9 * len(made_up) > 100
    assert sum(any(verb != house.verb for verb, _ in house.done) for house in replayed) > 10


def test_the_page_has_the_rules_in_the_games_words():
    written = page.written(of_the_house(), house_logs())
    assert "| `player at X` | `> walk to X` | `> walk to *` |" in written
    assert "| `X is shut` | `the X is shut` | `> open X` |" in written
    assert "| `you must bring a washed X to Y` | `X at Y`, `X is washed` |" in written
    (grab,) = (line for line in written.splitlines() if line.startswith("| `grab X from Y`"))
    assert {"`X at Y`", "not `player has grabbed *`"} <= {*grab.split(" | ")[1].split("; ")}
    afar = [{"text": House(0).opening}, {"command": "open chest 1", "text": "It opens."}]
    assert "`player at X` (1)" in page.written(of_the_house(), steps_of([afar]))


def test_a_told_fact_is_kept_only_for_the_few_kinds_that_need_it():
    findings = of_the_house().findings
    rules = {form: rule for form, rule in findings.rules.items() if form.words == "open {0}"}
    written = page.written(Annotator(replace(findings, rules=rules)), house_logs())
    assert "| `X is shut`, for `chest` | `the X is shut` | `> open X` |" in written


def test_a_games_marks_stay_text_on_the_page():
    refusal = "<img src=x> `no` | \x1b[2J"
    logs = [
        [replace(step, text=refusal) if step.text == REFUSAL else step for step in steps]
        for steps in house_logs()[:40]
    ]
    *_, last = page.written(Annotator(find(logs)), logs).splitlines()
    assert last.startswith("| `<img src=x>") and "\x1b" not in last
    assert (last.count("`"), last.count("|")) == (2, 3)


def played(world, seeds, moves=30):
    episodes, env = [], world("train")
    for seed in seeds:
        random, steps = Random(seed), [Step.opening(*env.reset(seed=seed))]
        while len(steps) <= moves and not steps[-1].is_final:
            command = random.choice(steps[-1].commands)
            steps.append(Step.answer(command, *env.step(command)))
        if steps[-1].reward:
            steps[-1] = replace(steps[-1], won=True, lost=False)
        episodes.append([replace(step, graph=None, goal=frozenset()) for step in steps])
    return episodes


@pytest.mark.slow
@pytest.mark.parametrize(("world", "games"), [(Courier, 500), (EngineRoom, 200), (Blocksworld, 40)])
def test_the_facts_of_random_play_explain_the_candidates_and_the_wins(world, games):
    annotator = Annotator(find(played(world, range(games))))
    for steps in played(world, range(games - 30, games + 30)):
        bare = annotator.label([replace(step, commands=()) for step in steps])
        for step, labelled in zip(steps, bare, strict=True):
            assert step.ended or sorted(step.commands) == [*labelled.commands]
            assert labelled.goal and step.won == (not unmet(labelled.goal, labelled.graph))


def test_a_cause_brings_the_clauses_that_are_worded_like_it_about_its_things():
    text = "Boil the egg. Boil the leek. Fry the egg. Fry the leek. Behold the pan."
    trace = Interpreter(Lexicon(["egg", "leek", "pan"])).trace([Step("", text, (), opens=True)])
    boil, fry = (
        lasting(Pattern(Form("clause", f"{v} the {{0}}", 1), (0,))) for v in ("boil", "fry")
    )
    assert worded_alike([boil], [trace]) == [fry]


def test_facts_share_the_label_at_only_if_they_are_about_different_things():
    forms = [Form("clause", words, 1) for words in ("{0} waves", "there is a {0}")]
    facts = [lasting(Pattern(form, (0, 1))) for form in forms]
    apart, together = (labels_of(facts, Counter(forms), {}, pairs) for pairs in ([], [(0, 1)]))
    assert [label.relation for label in apart + together] == ["at", "at", "at", "at b"]


def test_a_new_thing_is_tied_to_the_known_one_of_its_sentence_however_that_is_worded():
    text = "You see a raw egg and a leek on the desk. The box holds some rice. You drop the egg."
    lexicon = Lexicon(["egg", "leek", "rice", "desk", "box"])
    assert [*introductions(text, lexicon)] == [("egg", "desk"), ("leek", "desk"), ("rice", "box")]


class Corridor:
    """Rooms in a row, which no command names."""

    def __init__(self, split):
        self.rooms = "attic", "boiler room", "cellar", "den", "east wing"

    def reset(self, *, seed):
        self.row, self.at = Random(seed).sample(self.rooms, 4), 0
        return self.look()

    def step(self, command):
        self.at += {"go up": 1, "go down": -1}[command]
        text, info = self.look()
        return text, 0, False, False, info

    def look(self):
        ways = ["up"] * (self.at < 3) + ["down"] * (self.at > 0)
        room = self.row[self.at]
        text = f"This is the {room}. The walls are {room[::-1]}. Stairs lead {' and '.join(ways)}."
        return text, {"admissible_commands": [f"go {way}" for way in ways]}


def test_places_and_a_map_are_found_where_commands_name_only_directions():
    annotator, env = Annotator(find(played(Corridor, range(20), 10))), Corridor("train")
    steps = [Step.opening(*env.reset(seed=99)), Step.answer("go up", *env.step("go up"))]
    first, second, *_ = env.row
    map_ = {("player", "at", second), (second, "up_of", first), (first, "down_of", second)}
    assert map_ <= annotator.label(steps)[-1].graph


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "On the mat, you see a cup, and a key.",
            "on the mat you see a cup|on the mat you see a key",
        ),
        ("You open the box. In it is a key.", "you open the box|in box is a key"),
        ("The cup is on the mat and the key is hot.", "the cup is on the mat|the key is hot"),
        (
            "You want the cup on the mat and the key on the box.",
            "you want the cup on the mat|you want the key on the box",
        ),
    ],
)
def test_a_sentence_is_cut_into_clauses(text, expected):
    lexicon = Lexicon(["box", "cup", "key", "mat"])
    leads = find_leads(["On the box, you see a key."] * 3, lexicon)
    assert "|".join(map(" ".join, clauses(text, lexicon, leads))) == expected


def test_a_refusal_is_told_from_an_answer_that_many_successes_share():
    moves = [
        ("pull rope", "Done."),
        ("pull rope", "You can't pull the rope further."),
        ("ring bell", "The bell rings."),
        ("sing", "Nothing happens."),
        ("pull bell", "Nothing happens."),
        ("i", "Your hands are empty."),
        ("inventory", "Your hands are empty."),
        ("ring rope", "Done."),
    ]
    log = [{"text": "A rope and a bell."}, *({"command": c, "text": text} for c, text in moves)]
    log[-1]["won"] = True
    found = find_refusals(steps_of([log] * 3), Lexicon(["rope", "bell"]))
    assert found == {"nothing happens .", "you can ' t pull the {} further ."}
