"""Texts of the shipped agents' games, for tests that vary them."""

PLACED = "at", "in", "on"
NOTHING = "Nothing happens."
BEDROOM = "a bed 1, a cabinet 1, a countertop 1, and a desk 1"
SCULLERY = "a cabinet 1, a countertop 1, a fridge 1, a microwave 1, and a sinkbasin 1"
KITCHEN = "-= Kitchen =-\nYou see a table. On the table you see {}."
HUNGRY = (
    "You are hungry! Let's cook a delicious meal. Check the {} in the kitchen for the recipe. "
    "Once done, enjoy your meal!"
)
WAY_OUT = "There is an exit to the north."
CORRIDOR = "-= Corridor =-\nYou are in a corridor.\n\nThere is an exit to the south."
SCORED = "\n\nYour score has just gone up by one point."


def listed(names):
    *first, last = (f"{'an' if name[0] in 'aeiou' else 'a'} {name}" for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def kitchen(*things, book="cookbook"):
    return f"{HUNGRY.format(book)}\n\n{KITCHEN.format(listed([*things, book]))}\n\n{WAY_OUT}"


def recipe(ingredients, directions):
    return (
        'You open the copy of "Cooking: A Modern Approach (3rd Ed.)" and start reading:\n\n'
        "Recipe #1\n---------\n"
        "Gather all following ingredients and follow the directions to prepare this tasty meal.\n\n"
        f"Ingredients:\n{ingredients}\n\nDirections:\n{directions}\nprepare meal"
    )


def room(task, furniture=BEDROOM):
    return (
        "-= Welcome to TextWorld, ALFRED! =-\n\n"
        f"You are in the middle of a room. Looking quickly around you, you see {furniture}.\n\n"
        f"Your task is to: {task}"
    )


def go_to(place, things="nothing"):
    return f"go to {place}", f"You arrive at {place}. On the {place}, you see {things}."


def pick_up(thing, place):
    return f"take {thing} from {place}", f"You pick up the {thing} from the {place}."


def take(thing):
    return f"take {thing} from table", f"You take the {thing} from the table."


def follow(world, opening, *moves):
    belief = world.begin(opening)
    for command, answer in moves:
        belief = world.observe(belief, command, answer)
    return belief


def places(belief, thing):
    return {(how, place) for it, how, place in belief.facts if it == thing and how in PLACED}


DICE_A_CARROT = "examine cookbook", recipe("carrot", "dice the carrot")
DICED_CARROT = {("carrot", "in", "player"), ("carrot", "is", "diced")}
