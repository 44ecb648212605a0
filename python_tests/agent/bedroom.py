"""A short game of ALFWorld, as its texts."""

OPENING = (
    "You are in the middle of a room. Looking quickly around you, you see a bed 1, a cabinet 1, a "
    "desk 1, a drawer 2, a drawer 1, a fridge 1, and a shelf 1.\n\n"
    "Your task is to: put some pencil on shelf."
)
DESK = (
    "go to desk 1",
    "You arrive at desk 1. On the desk 1, you see a alarmclock 1, a desklamp 1, and a pencil 3.",
)
BED = "go to bed 1", "You arrive at bed 1. On the bed 1, you see a pillow 1."
SHELF = "go to shelf 1", "You arrive at shelf 1. On the shelf 1, you see nothing."
TAKE = "take pencil 3 from desk 1", "You pick up the pencil 3 from the desk 1."
TAKE_CLOCK = "take alarmclock 1 from desk 1", "You pick up the alarmclock 1 from the desk 1."
MOVE = "move pencil 3 to shelf 1", "You move the pencil 3 to the shelf 1."
REFUSAL = "Nothing happens."


def after(world, *steps):
    belief = world.begin(OPENING)
    for command, text in steps:
        belief = world.observe(belief, command, text)
    return belief


def react(*steps):
    return "\n".join([OPENING, *(f"> {command}\n{text}" for command, text in steps)])
