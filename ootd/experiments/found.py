"""Finding what a run's first episodes lack, and telling the user what was found."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ootd.envs.episode import Episode
from ootd.errors import OotdError
from ootd.learning.finding import page
from ootd.learning.finding.findings import Findings, find
from ootd.learning.finding.following import agreement
from ootd.learning.finding.labelling import Annotator
from ootd.learning.finding.probes import MIN_COUNT
from ootd.progress import Reporter, counted
from ootd.settings.config import Config
from ootd.settings.tables import Tables
from ootd.store.run_folder import RunFolder

_CHECKED = 50  # episodes, whose candidates are set beside the rules'
_FITTING = 0.8  # the F1 under which the facts probably lack something
FOUND: Tables = {"labels": {"source": "found"}}
_NO_RULE = (
    f"The episodes are too short to show a rule. That takes a form of command that worked in "
    f"{MIN_COUNT} episodes, and names a thing that the text has told."
)


class Found(NamedTuple):
    annotator: Annotator
    episodes: list[Episode]
    """With their labels."""

    def page(self) -> str:
        return page.written(self.annotator, [episode.steps for episode in self.episodes])


def lacks_facts(episodes: Sequence[Episode], config: Config) -> bool:
    """Whether the run needs facts, and may take none from those episodes.

    One that starts from a self-supervised model needs none, and so keeps what that has learned.
    """
    has_facts = any(step.graph for episode in episodes for step in episode.steps)
    if config.finds_facts or has_facts or not config.has_main_network:
        return config.finds_facts
    return not config.init or RunFolder.named(config.init).read_settings().has_facts


def find_in(episodes: Sequence[Episode], config: Config, reporter: Reporter) -> Found | None:
    """None if they show too little, and the run can do without."""
    findings, with_facts = find([e.steps for e in episodes]), lacks_facts(episodes, config)
    if not findings.rules or (with_facts and not findings.facts):
        if config.finds_facts or not all(episode.steps[0].commands for episode in episodes):
            raise OotdError(_NO_RULE)
        reporter.say(f"{_NO_RULE} So no facts were found.")
        return None
    annotator = Annotator(findings)
    labelled = [Episode(episode.game, annotator.label(episode.steps)) for episode in episodes]
    is_listed = bool(episodes[0].steps[0].commands)
    say_refusals(labelled, reporter)
    if not (is_listed or _refused(labelled)):
        reporter.say("No answer seems to reject a command, so the rules may be only habits.")
    if with_facts:
        _say_facts(findings, labelled, reporter)
    if with_facts and is_listed:
        _say_fit(findings, episodes[:: len(episodes) // _CHECKED + 1], reporter)
    return Found(annotator, labelled)


def _refused(episodes: Sequence[Episode]) -> Counter[str]:
    steps = (step for episode in episodes for step in episode.steps)
    return Counter(" ".join(step.text.split()) for step in steps if step.foreign)


def say_refusals(episodes: Sequence[Episode], reporter: Reporter) -> None:
    if refused := _refused(episodes):
        commands = counted(sum(episode.moves for episode in episodes), "command")
        usual = "; ".join(f"{text:.80}" for text, _ in refused.most_common(3))
        reporter.say(f"{refused.total():,} of {commands} failed, as in: {usual}")


def _say_facts(findings: Findings, episodes: Sequence[Episode], reporter: Reporter) -> None:
    """Also says what the episodes could not teach."""
    facts, tasks = counted(len(findings.facts), "fact"), counted(len(findings.tasks), "task")
    reporter.say(f"Found {facts} and {tasks}, which the run's facts.md lists.")
    goalless = sum(not episode.steps[0].goal for episode in episodes)
    if not any(episode.steps[-1].won for episode in episodes):
        reporter.warn(
            "No episode was won, so the model learns no goal. Give plans one of your own."
        )
    elif goalless and findings.tasks:
        reporter.say(f"No win shows the goal of {counted(goalless, 'episode')}.")


def _say_fit(findings: Findings, episodes: Sequence[Episode], reporter: Reporter) -> None:
    fit = agreement(findings, [episode.steps for episode in episodes])
    said = f"The rules foretell the candidates with an F1 of {fit:.0%}"
    if fit >= _FITTING:
        reporter.say(f"{said}.")
    else:
        reporter.warn(
            f"{said}, so the facts miss something. If the score is poor, give the world's own "
            "facts, or try --objective ss."
        )
