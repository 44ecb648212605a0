"""Every amount by which a planner prefers one command to another. The unit is one move.

docs/goals.md says how they add up. The search, in `csrc/plans`, is given these values as it starts.
"""

NEVER = float("inf")

# What a step of a plan costs, beyond the move that it takes.
REJECTION = 4.0
"""For each factor of e by which the game is less than sure to take the command."""
LOSS = 150.0
"""Times its chance of losing the game."""
REPEAT = 1.0
"""For each time that the episode has played it in a like situation."""
FAILURE = 20.0
"""For each of those times that it changed nothing."""
LONG_SHOT = 1e-3
"""A command with less chance counts as having this, as a list may still be right."""
MAX_FAILURES = 2
"""Of a command in one situation, before no plan has it there."""
MAX_DEPARTURES = 6
"""Likewise. Or a plan that only ever works in imagination is followed for ever."""

# What it costs to end a plan with a step that may reveal something, short of the goal.
DISCOVERY = 2.0
"""If it is sure to, and as much again for each factor of e by which it is less likely to."""
IDLE_DISCOVERY = 20.0
"""More, if all that the goal names has been seen, and none of its facts takes a gamble."""
NEW_PLACE = 40.0
"""To end it anywhere that the player has not been, for a thing that no step is expected to show."""
UNFINISHED = 100.0
"""To end it with a helpful step, somewhere nearer the goal than the start is."""
FAINT = 0.1
"""Added to the chance of a discovery, from a new point of view."""
ALIKE = 0.75
"""The share of a state's facts that still hold, when a player with no place is back in it."""

# What is left to do. These and the rest only order the search.
UNKNOWN_WAY = 3.0
"""For a fact that no imagined step has made true yet."""
GREED = 3.0
"""What a move that is left counts as, beside 1 for a move that is made."""

# How long a step waits before it is imagined, unless the heuristic calls it helpful.
ASIDE = 6.0
"""If it names something, and nothing that is wanted."""
WITH_TOOL = 10.0
"""If it has been imagined before, but not with all that the player holds."""
WITH_CHANGE = 60.0
"""If it has been imagined before, but not with every other change that the plan has made."""

# How a search goes. These are no moves.
LEAVES = 8
"""Steps that it has imagined at once."""
PATIENCE = 1 / 8
"""The share of its budget that it may spend without getting any nearer."""
MIN_PATIENCE = 100
MAX_CHANGED = 2
"""Things that a command which names none may change, before it counts as moving the player."""

# What a reading of a guessed goal should take to meet, in choosing which to pursue.
UNMET = 3.0
"""For each of its facts that does not hold."""
ELSEWHERE = 1.0
"""For each name in those facts that is not where the player is."""
UNFOUND = 8.0
"""For each of its names that has not been seen."""

POINTS_PER_MOVE = 0.2
"""For taking these costs off Q, which counts points."""
