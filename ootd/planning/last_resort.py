"""What a player for points tries once it has long been stuck, and foresees no gain.

The heads may fear or scorn the very step that the text asks for, where they have seen few like it.
To wander until the moves run out would be no better than to lose.
"""

import numpy as np

from ootd.planning.history import History
from ootd.planning.targets import outcomes_of
from ootd.text.commands import arguments_of
from ootd.text.grounding import names_in, unmet
from ootd.world.belief import contents
from ootd.world.scores import LOST
from ootd.world.simulator import Simulator, imagine_choices


def last_resort(world: Simulator, history: History) -> int | None:
    """The least risky command that should meet more of the text's goal.

    If all of that holds, it is one that leaves the goal's things alone, in a form that has done
    nothing so far.
    """
    belief, held = history.belief, contents(history.belief)
    wanted, risks = unmet(belief.goal, belief.facts), outcomes_of(world, belief)[:, LOST]
    names, commands = names_in(wanted or belief.goal), held.scores.commands
    is_apt = np.array([name in names for name in held.reader.names])[arguments_of(commands)].any(1)
    is_open = held.scores.is_likely & bool(belief.goal)
    if wanted:
        tried = np.flatnonzero(is_open & is_apt & ~history.spent(belief)).tolist()
        steps = imagine_choices(world, [belief] * len(tried), tried)
        left = (unmet(belief.goal, step.belief.facts) for step in steps)
        choices = [at for at, rest in zip(tried, left, strict=True) if len(rest) < len(wanted)]
    else:
        is_open &= ~is_apt & (risks < 0.5) & (history.repeats(belief, history.situation) == 0)
        choices = np.flatnonzero(is_open & ~np.isin(commands[:, 1], [*history.worked])).tolist()
    return min(choices, key=risks.item, default=None)
