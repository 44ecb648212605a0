"""The shipped agents, on text and commands as people and their harnesses really pass them."""

import re
import warnings

import pytest
from game_texts import (
    CORRIDOR,
    DICE_A_CARROT,
    DICED_CARROT,
    HUNGRY,
    NOTHING,
    SCORED,
    SCULLERY,
    WAY_OUT,
    follow,
    go_to,
    kitchen,
    pick_up,
    places,
    recipe,
    room,
    take,
)

import ootd


@pytest.fixture(scope="module")
def cooking():
    return ootd.load_world("cooking")


@pytest.fixture(scope="module")
def household():
    return ootd.load_world("household")


AT_THE_DESK = go_to("desk 1", "a book 1, and a pencil 3")
WITH_THE_PENCIL = AT_THE_DESK, pick_up("pencil 3", "desk 1")


@pytest.mark.parametrize(
    ("moves", "command"),
    [
        ((AT_THE_DESK, go_to("bed 1")), "take book 1 from desk 1"),
        ((AT_THE_DESK, go_to("bed 1")), "heat pencil 3 with desk 1"),
        ((AT_THE_DESK, go_to("bed 1")), "take book 1 from bed 1"),
        ((AT_THE_DESK, go_to("bed 1")), "move book 1 to bed 1"),
        (WITH_THE_PENCIL, "heat pencil 3 with desk 1"),
        (WITH_THE_PENCIL, "clean pencil 3 with desk 1"),
        (WITH_THE_PENCIL, "move pencil 3 to bed 1"),
        (WITH_THE_PENCIL, "take book 1 from desk 1"),
        (WITH_THE_PENCIL, "open desk 1"),
    ],
)
def test_a_household_command_that_cannot_work_is_imagined_to_do_nothing(household, moves, command):
    belief = follow(household, room("put a pencil in bed."), *moves)
    step = household.imagine(belief, command)
    assert step.works < 0.5
    assert step.belief.facts == belief.facts


@pytest.mark.parametrize("verb", ["dice", "slice", "chop"])
def test_a_thing_in_hand_is_cut_only_once_the_knife_is_in_hand_too(cooking, verb):
    read = "examine cookbook", recipe("carrot", f"{verb} the carrot")
    belief = follow(cooking, kitchen("carrot", "knife"), read, take("carrot"))
    cut = f"{verb} carrot with knife"
    assert cooking.imagine(belief, cut).belief.facts == belief.facts
    assert cooking.imagine(cooking.observe(belief, *take("knife")), cut).works > 0.5


@pytest.mark.parametrize(
    ("kind", "command", "answer"),
    [
        ("pencil", "take pencil 1 from desk 1", NOTHING),
        ("pencil", "move pencil 1 to desk 1", NOTHING),
        ("pillow", "take pillow 1 from desk 1", NOTHING),
        ("pencil", "take pencil 1 from desk 1", "There is no pencil 1 here."),
    ],
)
def test_a_thing_that_only_a_failed_command_names_does_not_exist(household, kind, command, answer):
    before = follow(household, room(f"put a {kind} in bed."), go_to("desk 1", "a book 1"))
    belief = household.observe(before, command, answer)
    assert f"{kind} 1" not in belief.objects
    assert belief.facts == before.facts
    assert household.plan(belief, budget=200) is None


MUG_IN_HAND = go_to("countertop 1", "a mug 1, and a mug 2"), pick_up("mug 1", "countertop 1")
AT_THE_SINK = go_to("sinkbasin 1")
CLEANED = "clean mug 1 with sinkbasin 1", "You clean the mug 1 using the sinkbasin 1."
LAMP_AND_BOOK = go_to("desk 1", "a book 1, and a desklamp 1")
ONE_OF_TWO = (
    go_to("desk 1", "a pencil 2, and a pencil 3"),
    pick_up("pencil 3", "desk 1"),
    go_to("bed 1"),
)
TWO_OF_TWO = (
    *ONE_OF_TWO,
    ("move pencil 3 to bed 1", "You move the pencil 3 to the bed 1."),
    go_to("desk 1", "a pencil 2"),
    pick_up("pencil 2", "desk 1"),
    go_to("bed 1", "a pencil 3"),
)


@pytest.mark.parametrize(
    ("opening", "moves", "command"),
    [
        (
            room("put a pencil in bed."),
            (*WITH_THE_PENCIL, go_to("bed 1")),
            "move pencil 3 to bed 1",
        ),
        (room("put two pencil in bed."), TWO_OF_TWO, "move pencil 2 to bed 1"),
        (
            room("look at book under the desklamp."),
            (LAMP_AND_BOOK, pick_up("book 1", "desk 1")),
            "use desklamp 1",
        ),
        (
            room("put a clean mug in countertop.", SCULLERY),
            (*MUG_IN_HAND, AT_THE_SINK, CLEANED, go_to("countertop 1", "a mug 2")),
            "move mug 1 to countertop 1",
        ),
    ],
    ids=["one", "two", "lamp", "clean"],
)
def test_the_move_that_meets_the_goal_is_imagined_to_win(household, opening, moves, command):
    assert household.imagine(follow(household, opening, *moves), command).won > 0.8


@pytest.mark.parametrize(
    ("opening", "moves", "command"),
    [
        (room("put a book in bed."), (*WITH_THE_PENCIL, go_to("bed 1")), "move pencil 3 to bed 1"),
        (room("put a pencil in bed."), WITH_THE_PENCIL, "move pencil 3 to bed 1"),
        (room("put two pencil in bed."), ONE_OF_TWO, "move pencil 3 to bed 1"),
        (room("put a hot mug in countertop.", SCULLERY), MUG_IN_HAND, "move mug 1 to countertop 1"),
    ],
    ids=["another thing", "out of reach", "one of two", "not hot"],
)
def test_a_move_that_falls_short_of_the_goal_is_not(household, opening, moves, command):
    assert household.imagine(follow(household, opening, *moves), command).won < 0.2


class Books:
    """Two books are to go from the desk to the bed. Things are put down with one verb only."""

    opening = room("put two book in bed.")

    def __init__(self, verb, arrival, refusal):
        self._verb, self._arrival, self._refusal = verb, arrival, refusal
        self._word = {"put": "in/on", "move": "to"}[verb]
        self._at = None
        self._places = {"book 1": "desk 1", "book 2": "desk 1"}

    @property
    def won(self):
        return {*self._places.values()} == {"bed 1"}

    def step(self, command):
        found = re.fullmatch(r"go to ((bed|cabinet|countertop|desk) 1)", command)
        if found and found[1] != self._at:
            self._at = found[1]
            books = [f"a {book}" for book, place in self._places.items() if place == self._at]
            seen = f"On the {self._at}, you see {', and '.join(books) or 'nothing'}."
            return self._arrival.format(self._at) + seen
        has_room = "hand" not in self._places.values()
        for book, place in self._places.items():
            if command == f"take {book} from {self._at}" and place == self._at and has_room:
                self._places[book] = "hand"
                return f"You pick up the {book} from the {self._at}."
            if command == f"{self._verb} {book} {self._word} {self._at}" and place == "hand":
                self._places[book] = self._at
                return f"You {self._verb} the {book} {self._word} the {self._at}."
        return self._refusal


@pytest.mark.parametrize(
    ("verb", "other", "arrival", "refusal"),
    [
        ("put", "move", "", NOTHING),
        ("put", "move", "You arrive at {}. ", NOTHING),
        ("put", "move", "", "That is not something you can do."),
        ("move", "put", "", NOTHING),
        ("move", "put", "You arrive at loc 7. ", NOTHING),
    ],
)
def test_the_games_own_verb_is_found_after_one_rejection_and_kept(verb, other, arrival, refusal):
    game, agent = Books(verb, arrival, refusal), ootd.load("household")
    text, verbs = game.opening, []
    while not game.won and len(verbs) < 16:
        command = agent.act(text)
        verbs.append(command.split()[0])
        text = game.step(command)
    assert game.won
    assert [word for word in verbs if word in (verb, other)] in ([verb] * 2, [other, verb, verb])


def test_a_verb_that_has_worked_for_someone_else_is_the_one_that_it_plans_with(household):
    moves = [
        ("go to desk 1", "On the desk 1, you see a book 1."),
        pick_up("book 1", "desk 1"),
        ("put book 1 in/on desk 1", "You put the book 1 in/on the desk 1."),
    ]
    plan = household.plan(follow(household, room("put a book in bed."), *moves), budget=300)
    assert plan == ["take book 1 from desk 1", "go to bed 1", "put book 1 in/on bed 1"]


REFUSALS = [
    "The game only allows one action per step.",
    "I'm afraid that had no effect.",
    "Could not parse your reply. Write it as Action: <command>.",
    "Unknown command!",
    "Step 3: the simulator declined the request. Have another go.",
]


@pytest.mark.parametrize(
    "answer",
    [
        f"{NOTHING} AVAILABLE ACTIONS: go to bed 1, go to cabinet 1, take book 1 from desk 1, look",
        f"{NOTHING}\nYou can: examine desk 1; move pencil 3 to desk 1; inventory",
        f"Observation: {NOTHING}",
        *REFUSALS,
    ],
)
def test_a_household_command_that_failed_in_other_words_changes_no_fact(household, answer):
    belief = follow(household, room("put a pencil in bed."), AT_THE_DESK)
    for command in ("take pencil 3 from desk 1", "go to bed 1"):
        assert household.observe(belief, command, answer).facts == belief.facts


@pytest.mark.parametrize(
    "answer",
    [f"{NOTHING} AVAILABLE ACTIONS: go north, take knife from table, inventory", *REFUSALS],
)
def test_a_cooking_command_that_failed_in_other_words_changes_no_fact(cooking, answer):
    belief = follow(cooking, kitchen("carrot", "knife"), DICE_A_CARROT)
    for command in ("take carrot from table", "go north"):
        assert cooking.observe(belief, command, answer).facts == belief.facts


@pytest.mark.parametrize(
    "frame",
    [
        "Observation: {}",
        "{} AVAILABLE ACTIONS: go to bed 1, move pencil 3 to desk 1, look",
        "Round 2.\n{}\nThe game only allows one action per step.",
    ],
)
def test_a_command_that_worked_is_still_read_among_a_harnesss_words(household, frame):
    belief = follow(household, room("put a pencil in bed."), AT_THE_DESK)
    command, answer = pick_up("pencil 3", "desk 1")
    framed = household.observe(belief, command, frame.format(answer))
    assert places(framed, "pencil 3") == {("in", "player")}
    assert framed.facts == household.observe(belief, command, answer).facts


def fridge_and_table(fridge, on_table):
    return f"-= Kitchen =-\n{fridge} You see a table. On the table you see {on_table}.\n\n{WAY_OUT}"


SHUT = fridge_and_table("You see a closed fridge.", "a knife and a cookbook")
OPEN = "You see an opened fridge. The fridge contains {}."
FULL = fridge_and_table(OPEN.format("a carrot and a red onion"), "a knife and a cookbook")
RAIDED = fridge_and_table(OPEN.format("a red onion"), "a knife and a cookbook")
CLEARED = fridge_and_table(OPEN.format("a red onion"), "a cookbook")
MEAL = [  # the command, its answer, the room, and what is carried
    (*DICE_A_CARROT, SHUT, " nothing"),
    ("open fridge", "You open the fridge, revealing a carrot and a red onion.", FULL, " nothing"),
    ("take carrot from fridge", "You take the carrot from the fridge.", RAIDED, ": a carrot"),
    (*take("knife"), CLEARED, ": a knife and a carrot"),
    ("dice carrot with knife", "You dice the carrot.", CLEARED, ": a knife and a diced carrot"),
    ("go north", CORRIDOR, CORRIDOR, ": a knife and a diced carrot"),
]


def seen(belief):
    """Less what it notes of its own knowledge, such as that it has not taken an inventory."""
    states = "open", "closed", "sliced", "diced", "chopped", "fried", "roasted", "grilled"
    return {fact for fact in belief.facts if fact[1] != "is" or fact[2] in states}


@pytest.mark.parametrize(
    "layout",
    [
        "{answer}\n{room}\n{bag}",
        "{room}\n\n{bag}\n\n{answer}",
        "{bag} {answer} {room}",
        "What happened: {answer}\nWhere you are: {room}\nWhat you have: {bag}",
    ],
)
def test_an_answer_joined_with_the_room_and_the_inventory_reads_as_it_does_alone(cooking, layout):
    opening = f"{HUNGRY.format('cookbook')}\n\n{SHUT}"
    alone = cooking.begin(opening)
    whole = cooking.begin(layout.format(answer=opening, room=SHUT, bag="You are carrying nothing."))
    assert seen(whole) == seen(alone)
    for command, answer, described, carried in MEAL:
        text = layout.format(answer=answer, room=described, bag=f"You are carrying{carried}.")
        alone, whole = cooking.observe([alone, whole], [command] * 2, [answer, text])
        assert (seen(whole), whole.goal) == (seen(alone), alone.goal), command
    assert places(whole, "carrot") == {("in", "player")}
    assert whole.goal == DICED_CARROT <= whole.facts


@pytest.mark.parametrize("command", ["n", "north", "go n", "N"])
def test_a_short_way_to_go_leaves_the_player_in_the_new_room_only(cooking, command):
    belief = follow(cooking, kitchen("carrot"), (command, CORRIDOR))
    assert places(belief, "player") == {("at", "corridor")}
    assert ("corridor", "north_of", "kitchen") in belief.facts


@pytest.mark.parametrize("command", ["x cookbook", "read cookbook", "look at the cookbook"])
def test_a_short_way_to_read_gives_the_recipe(cooking, command):
    belief = follow(cooking, kitchen("carrot", "knife"), (command, DICE_A_CARROT[1]))
    assert belief.goal == DICED_CARROT


@pytest.mark.parametrize("command", ["get knife", "take knife", "pick up the knife"])
def test_a_short_way_to_take_puts_the_thing_in_hand(cooking, command):
    belief = follow(cooking, kitchen("carrot", "knife"), (command, take("knife")[1]))
    assert places(belief, "knife") == {("in", "player")}
    assert places(belief, "carrot") == {("on", "table")}


@pytest.mark.parametrize("command", ["dice carrot", "dice the carrot"])
def test_a_cut_that_names_no_knife_leaves_the_thing_in_hand_and_cut(cooking, command):
    cut = command, f"(with the knife)\nYou dice the carrot.{SCORED}"
    moves = DICE_A_CARROT, take("carrot"), take("knife"), cut
    belief = follow(cooking, kitchen("carrot", "knife"), *moves)
    assert belief.facts >= DICED_CARROT
    assert places(belief, "carrot") == places(belief, "knife") == {("in", "player")}


@pytest.mark.parametrize("command", ["i", "inv"])
def test_a_short_way_to_take_an_inventory_tells_what_is_carried(cooking, command):
    belief = follow(cooking, kitchen("knife"), (command, "You are carrying: a diced carrot."))
    assert belief.facts >= DICED_CARROT


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("s", "You can't go that way."),
        ("get banana", "You can't see any such thing."),
        ("grab knife", "That's not a verb I recognise."),
    ],
)
def test_a_short_command_that_fails_changes_no_fact(cooking, command, answer):
    belief = cooking.begin(kitchen("carrot", "knife"))
    assert cooking.observe(belief, command, answer).facts == belief.facts


@pytest.mark.parametrize(
    ("run", "opening", "refusal"),
    [
        ("household", room("put a pencil in bed."), NOTHING),
        ("household", room("put a pencil in bed."), "The game only allows one action per step."),
        ("cooking", kitchen("carrot", "knife"), "That's not a verb I recognise."),
    ],
    ids=["household", "household in a harness", "cooking"],
)
def test_a_game_that_keeps_rejecting_commands_gets_one_warning_with_them(run, opening, refusal):
    agent = ootd.load(run)
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        rejected = {agent.act(text) for text in [opening, *[refusal] * 24]}
    assert [(warning.category, warning.filename) for warning in heard] == [(UserWarning, __file__)]
    assert any(command in str(heard[0].message) for command in rejected)


def test_a_game_with_a_rejection_now_and_then_gets_no_warning():
    game, agent = Books("move", "You arrive at {}. ", NOTHING), ootd.load("household")
    text, played = game.opening, None
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        for move in range(20):
            command = agent.act(text, played=played)
            played = "open bed 1" if move in (2, 6) else None
            text = game.step(played or command)
            if game.won:
                break
    assert game.won
