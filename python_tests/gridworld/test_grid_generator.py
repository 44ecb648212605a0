"""Appendix B's guarantees, checked with a flood fill that shares no code with the engine."""

from collections import Counter
from itertools import pairwise
from random import Random

import pytest

from ootd.errors import OotdError
from ootd.gridworld.appearance import draw_shapes
from ootd.gridworld.engine import GridGame
from ootd.gridworld.generator import generate
from ootd.gridworld.grammar import GRAMMARS, PhraseGrammar, sample_phrase
from ootd.gridworld.layout import lay_out
from ootd.gridworld.settings import TASKS, GeneratorSettings

NUMBER, FEATURE, COMPOSITION = TASKS
DEVICES = ("belt", "teleporter")


@pytest.fixture(scope="module", params=[100, pytest.param(2000, marks=pytest.mark.slow)])
def sets(request):
    """One instance in each set, which is the hardest case for the colour guarantee."""
    settings, seeds = GeneratorSettings(instances=1), range(request.param)
    return {task: [generate(task, settings, Random(n)) for n in seeds] for task in TASKS}


def levels(sets, *tasks):
    for task in tasks:
        for training, evaluation in sets[task]:
            yield from training + evaluation


def beside(cell):
    return [(cell[0] + r, cell[1] + c) for r, c in ((0, 1), (0, -1), (1, 0), (-1, 0))]


def touchable(level, origin=None, removed=()):
    """The objects, walls apart, that bare floor leads to. The floor must be walled in."""
    things = {thing.cell: thing for thing in level.things if thing not in removed}
    found, seen, stack = [], set(), [origin or level.start]
    while stack:
        if (cell := stack.pop()) not in seen:
            seen.add(cell)
            assert len(seen) < 1000, "the floor leaks"
            if cell not in things:
                stack += beside(cell)
            elif things[cell].kind != "wall":
                found.append(things[cell])
    return found


def of_kind(things, *kinds):
    return [thing for thing in things if thing.kind in kinds]


def ride(level, device):
    """The devices from this one on (a belt counts once), and the object at their end."""
    things, passed = {thing.cell: thing for thing in level.things}, []
    while device.kind in DEVICES:
        if device.kind == "teleporter" or passed[-1:] != ["belt"]:
            passed.append(device.kind)
        device = things[device.destination]
    return passed, device


def test_every_object_of_the_number_task_is_reached_without_touching_another(sets):
    for level in levels(sets, NUMBER):
        assert set(touchable(level)) == set(of_kind(level.things, "treasure", "trap", "exit"))


def test_the_exit_a_treasure_and_a_trap_need_no_door_and_no_device(sets):
    for level in levels(sets, *TASKS):
        assert {"exit", "treasure", "trap"} <= {thing.kind for thing in touchable(level)}


def test_each_lock_is_reached_on_its_own_and_guards_one_treasure(sets):
    for level in levels(sets, FEATURE):
        free = touchable(level)
        assert set(of_kind(level.things, "key", "door")) <= set(free)
        keys = Counter(key.look.colour for key in of_kind(free, "key"))
        assert max(keys.values()) == 1
        treasures = of_kind(free, "treasure")
        for door in of_kind(free, "door"):
            behind = set(touchable(level, removed=[door])) - set(free)
            assert [thing.kind for thing in behind] == ["treasure"] * keys[door.look.colour]
            treasures += behind
        assert Counter(treasures) == Counter(of_kind(level.things, "treasure"))


def test_each_set_up_of_devices_is_entered_on_its_own_and_leads_back(sets):
    for level in levels(sets, COMPOSITION):
        free = touchable(level)
        ends = [ride(level, device)[1] for device in of_kind(free, *DEVICES)]
        goals = of_kind(level.things, "treasure", "trap")
        assert Counter(ends + of_kind(free, "treasure", "trap")) == Counter(goals)
        for treasure in of_kind(ends, "treasure"):
            pocket = touchable(level, treasure.cell, removed=[treasure])
            assert {thing.destination for thing in pocket} - {treasure.cell} == {level.start}


def test_every_evaluation_colour_and_shape_was_seen_in_training(sets):
    for task in TASKS:
        for (training,), (evaluation,) in sets[task]:
            seen, used = ({t.look for t in level.things} for level in (training, evaluation))
            assert {look.colour for look in used} <= {look.colour for look in seen}
            assert {look.shape for look in used} <= {look.shape for look in seen}
            # Only the feature task pairs them anew, and there every pair is new.
            assert used.isdisjoint(seen) if task == FEATURE else used <= seen


def test_training_has_up_to_three_of_a_kind_and_evaluation_four_or_five(sets):
    for kind in ("treasure", "trap"):
        training, evaluation = (
            {len(of_kind(level.things, kind)) for (level,) in phase}
            for phase in zip(*sets[NUMBER], strict=True)
        )
        assert (training, evaluation) == ({1, 2, 3}, {4, 5})


def test_training_has_single_devices_and_evaluation_chains(sets):
    for (training,), (evaluation,) in sets[COMPOSITION]:
        singles, chains = (
            {len(ride(level, device)[0]) for device in of_kind(touchable(level), *DEVICES)}
            for level in (training, evaluation)
        )
        assert singles == {1} and min(chains) >= 2


def test_each_kind_has_its_own_shape_and_hues_are_equidistant(sets):
    for task, count in zip(TASKS, (4, 7, 6), strict=True):
        for (level,), _ in sets[task][:200]:
            shapes = {(thing.kind, thing.look.shape) for thing in level.things}
            assert len(shapes) == len(dict(shapes)) == len({shape for _, shape in shapes})
            hues = sorted({thing.look.colour for thing in level.things})
            assert [b - a for a, b in pairwise(hues)] == pytest.approx([1 / count] * (count - 1))


def test_a_shape_can_be_walked_without_a_repeat():
    def walkable(cell, rest):
        return not rest or any(walkable(step, rest - {step}) for step in rest & {*beside(cell)})

    for shape in draw_shapes(range(40), Random(0)).values():
        assert len(shape) > 4 and any(walkable(cell, shape - {cell}) for cell in shape)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("empty_probability", [0, 0.4, 0.8])
def test_a_tight_grid_holds_instances_that_can_be_played_perfectly(task, empty_probability):
    """The oracle tries every target, so this also ties the generator to the engine."""
    settings = GeneratorSettings(instances=8, size=13, empty_probability=empty_probability)
    training, evaluation = generate(task, settings, Random(1))
    for level in training + evaluation:
        assert all(0 <= place < 13 for thing in level.things for place in thing.cell)
        game = GridGame(level, early_exit_reward=0)
        states = {game.start}
        for _ in range(15):
            moves = [(s, path) for s in states for path in game.targets(s).values()]
            outcomes = [game.follow(*move) for move in moves]
            if any(reward == 1 and after.ending for after, reward, _ in outcomes):
                break
            states = {after for after, _, _ in outcomes if not after.ending}
        else:
            pytest.fail("no perfect play within 15 decisions")


def test_backtracking_fills_a_grid_where_a_first_try_fails():
    phrase = ["START", *["TOUCH_TREASURE", "END_SUBGOAL"] * 7, "TOUCH_EXIT"]

    def fits(seed, attempts):
        try:
            return len(lay_out(phrase, GeneratorSettings(size=9, attempts=attempts), Random(seed)))
        except OotdError:
            return 0

    assert sum(fits(seed, attempts=1) > 0 for seed in range(30)) < 10
    assert [fits(seed, attempts=1000) for seed in range(30)] == [9] * 30


def test_phrases_follow_the_probabilities_of_the_rules():
    grammar, rng = PhraseGrammar({"start": {"A start": 0.75, "B": 0.25}}, {}), Random(0)
    lengths = [len(sample_phrase(grammar, 1, rng)) for _ in range(2000)]
    assert sum(lengths) / 2000 == pytest.approx(4, abs=0.25)


class RationedRandom(Random):
    """Bounds a search's work by its draws, which do not depend on how busy the machine is."""

    left = 1_000_000

    def getrandbits(self, bits):
        self.spend()
        return super().getrandbits(bits)

    def random(self):
        self.spend()
        return super().random()

    def spend(self):
        self.left -= 1
        assert self.left, "the search does not give up"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 3}, "did not fit a grid of size 3"),
        ({"size": 7}, "raise size"),
        ({"empty_probability": 0.99}, "lower empty_probability"),
        ({"empty_probability": 1}, "empty_probability must be from 0 to 0.99"),
        ({"empty_probability": float("nan")}, "empty_probability must be"),
        ({"size": 9.5}, "size must be an integer"),
        ({"instances": 0}, "instances must be an integer of at least 1"),
    ],
)
def test_impossible_settings_fail_quickly_and_name_the_cure(settings, message):
    with pytest.raises(OotdError, match=message):
        generate(NUMBER, GeneratorSettings(**settings), RationedRandom(0))


def test_counts_that_the_grammar_cannot_meet_are_an_error():
    grammar = GRAMMARS[COMPOSITION][0]._replace(counts={"trap": (0, 0)})
    with pytest.raises(OotdError, match="no phrase with the counts"):
        sample_phrase(grammar, 100, Random(0))
