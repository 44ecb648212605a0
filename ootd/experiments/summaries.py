"""What a run says of its world before training, and of its diagnosis at the end."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from string import ascii_uppercase

from ootd.experiments.diagnosis import Diagnosis
from ootd.progress import Reporter, counted
from ootd.text import limits
from ootd.text.commands import PLACEHOLDERS, Template
from ootd.text.vocabulary import OPENING, Vocabulary, formless

_MAX_WORDS, _MAX_FORMS, _MAX_NAMES, _MAX_FACTS = 20, 12, 6, 5  # that a list shows
_MAX_TEXT = 400  # characters
_CAUSES = {
    "reading": "The likeliest cause is reading: the facts that it takes from the text are often "
    "wrong. Check that the text tells each fact, and spells each thing as the facts do.",
    "imagination": "The likeliest cause is imagination: even from the true facts, it often cannot "
    "tell what a command does. Check that the facts hold all that a command depends on.",
    "neither": "Neither reading nor imagination is the likely cause, as both are mostly right. "
    "Check the goal and the rewards, and whether training ever won.",
}


def say_parsed(vocabulary: Vocabulary, reporter: Reporter) -> None:
    """The relations, states, counts, forms of command and names that a model has."""
    schema, parts = vocabulary.schema, {}
    if len(schema.relations) > 1 or schema.states:
        parts["Relations"] = _listed(schema.fact_relations, _MAX_WORDS)
        parts["States"] = _listed(schema.states, _MAX_WORDS)
    if schema.numbers:
        relations = _listed(schema.count_relations, _MAX_WORDS)
        parts["Counts"] = f"0 to {schema.numbers[-1]}, in {relations}"
    parts["Names"] = _listed(sorted(vocabulary.lexicon.names), _MAX_NAMES)
    if told := [f"{title}: {listed}." for title, listed in parts.items() if listed]:
        reporter.say(" ".join(told))
    if len(schema.numbers) > limits.COUNT:
        reporter.warn(f"A count above {limits.COUNT} is taken to be {limits.COUNT}.")
    named = (form for form in vocabulary.templates[OPENING + 1 :] if formless(()) not in form)
    if forms := sorted(map(_readable, named)):
        reporter.say(f"Commands: {_listed(forms, _MAX_FORMS, '; ')}.")


def _readable(form: Template) -> str:
    """With a capital letter for each thing or number: "stack A on B"."""
    letters = cycle(ascii_uppercase)
    return " ".join(next(letters) if word in PLACEHOLDERS else word for word in form)


def _listed(items: Sequence[str], limit: int, between: str = ", ") -> str:
    if len(items) > limit + 1:
        items = [*items[:limit], f"and {len(items) - limit:,} more"]
    return between.join(items)


def say_diagnosis(diagnosis: Diagnosis, reporter: Reporter) -> None:
    """A run that is no better than random play gets a warning."""
    scores = [
        f"{score:.1f} on {split}, where random play scores {diagnosis['random_score'][split]:.1f}"
        for split, score in diagnosis.get("score", {}).items()
    ]
    if scores:
        reporter.say(f"The agent scores {'; and '.join(scores)}.")
    if "reading" in diagnosis:
        moves, made_up = counted(diagnosis["steps"], "random move"), diagnosis["made_up"]
        reporter.say(f"On {moves} in valid, {made_up:,} of them made up:")
        for line in [*_reading(diagnosis["reading"]), *_imagination(diagnosis)]:
            reporter.say(f"  {line}")
    if logged := diagnosis.get("held_out_logs"):
        reporter.say(f"On {counted(logged['episodes'], 'episode')} held out of the logs:")
        for kind in ("failures", "wins"):
            reporter.say(f"  {_foreseen(kind, logged[kind])}")
    if diagnosis.get("beats_random") is False:
        cause = _CAUSES.get(diagnosis.get("cause", ""), "A larger --env-steps may help.")
        reporter.warn(f"The agent is no better than random play. {cause}")


def _foreseen(kind: str, figures: Diagnosis) -> str:
    line = f"They have no {kind} to foresee."
    if figures["count"]:
        line = f"It foresees {_percent(figures['recall'])} of their {kind} ({figures['count']:,})."
    if figures["precision"] is not None:
        line += f" Of those that it expects, {_percent(figures['precision'])} happen."
    return line


def _reading(reading: Diagnosis) -> list[str]:
    lines = [f"Reading: {_percent(reading['exact'])} of beliefs have just the true facts."]
    for kind in ("missed", "invented"):
        if reading[kind]:
            lines.append(f"Facts {kind}, by relation: {_by_relation(reading[kind])}.")
    if worst := reading["worst"]:
        source = f"the answer to {worst['command']!r}" if worst["command"] else "the opening"
        text = " ".join(worst["text"].split())
        text = text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}..."
        lines.append(f"The worst text is {source} in {worst['game']}: {text}")
        for kind in ("missed", "invented"):
            if facts := [f"({', '.join(fact)})" for fact in worst[kind]]:
                lines.append(f"There it {kind} {_listed(facts, _MAX_FACTS)}.")
    return lines


def _by_relation(counts: Mapping[str, int]) -> str:
    return _listed([f"{relation} {count:,}" for relation, count in counts.items()], _MAX_WORDS)


def _imagination(diagnosis: Diagnosis) -> list[str]:
    imagination, lines = diagnosis["imagination"], []
    if imagination["exact"] is not None:
        line = (
            f"Imagination, from the true facts: {_percent(imagination['exact'])} of steps are "
            f"exact. It expects to foresee {_percent(imagination['foreseen'])}"
        )
        if imagination["foreseen"]:
            line += f", and {_percent(imagination['exact_if_foreseen'])} of those are exact"
        lines.append(f"{line}.")
    settings = {"text_alone": "from text alone", "with_candidates": "with candidates"}
    works = [f"{_percent(share)} {settings[key]}" for key, share in diagnosis["works"].items()]
    broken, beliefs = diagnosis["broken_rules"], diagnosis["beliefs"]
    return [
        *lines,
        f"Whether a command works: right on {', and '.join(works)}.",
        f"Beliefs that break a rule: {broken:,} of {beliefs:,}.",
    ]


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"
