"""Which commands of some logs failed, however few the logs are."""

from collections.abc import Sequence

from ootd.agents.world_model import WorldModel
from ootd.envs.episode import Episode, Step
from ootd.learning.finding.refusals import answer_of, find_refusals, is_short
from ootd.text.commands import verb_of
from ootd.verdicts.verdict import Verdict
from ootd.world.belief import Belief, contents
from ootd.world.scores import LIKELY
from ootd.world.simulator import imagine_taken
from ootd.world.tracker import before_opening


class Rejections:
    """Training's own test needs many steps. So an answer is also a rejection if it never changed a
    fact, and once met a command that should have. `note` every step before asking of any."""

    def __init__(self, world: WorldModel, episodes: Sequence[Episode]) -> None:
        self._world, self._lexicon = world, contents(before_opening(world)).reader.lexicon
        self._evident = find_refusals([episode.steps for episode in episodes], self._lexicon)
        self._effective, self._vain, self._suspect = set[str](), set[str](), set[str]()
        listed = {command for e in episodes for step in e.steps for command in step.commands}
        self._listed_verbs = {*map(verb_of, listed)}

    def note(self, before: Belief, step: Step, verdict: Verdict, after: Belief) -> None:
        answer = answer_of(step.text, self._lexicon)
        if verdict.chance <= LIKELY:
            self._suspect.add(answer)
        if step.reward or step.won or has_changed(before, after):
            self._effective.add(answer)
        elif answer not in self._vain and is_short(answer):
            (taken,) = imagine_taken(self._world, [before], [verdict.instead or step.action])
            strangers = [name for name in verdict.unknown if name not in step.text.lower()]
            if strangers or has_changed(before, taken):
                self._vain.add(answer)

    def failed(self, episode: Episode, step: Step) -> bool:
        """A game may take what it does not list: a short form, or a verb that it never lists."""
        answer = answer_of(step.text, self._lexicon)
        is_idle = answer not in self._effective
        # "You are not carrying anything" looks like a rejection, but only answers what works.
        is_evident = answer in self._evident and (answer in self._suspect or answer in self._vain)
        is_refused = is_evident or (is_idle and answer in self._vain)
        if not episode.steps[0].commands:
            return step.foreign or is_refused
        is_left_out = is_idle and verb_of(step.action) in self._listed_verbs
        return step.foreign and (is_refused or is_left_out)


def has_changed(before: Belief, after: Belief) -> bool:
    return contents(before).memory.edges.tobytes() != contents(after).memory.edges.tobytes()
