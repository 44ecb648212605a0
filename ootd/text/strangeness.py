"""Telling when a text means nothing to a model, which would otherwise fail in silence."""

from ootd.text.normalise import normalise
from ootd.text.reader import Observation, Reader
from ootd.text.vocabulary import OPENING

_FEW = 0.4  # of a text's words
_SHORT = 8  # words of an answer, below which "Taken." could be all that it says
_LETDOWNS = 6  # in one game. A few come of misreading a text, and the model recovers from those


def strangeness(
    reader: Reader, text: str, observation: Observation, has_tagger: bool
) -> str | None:
    """The cause and the cure, if there is one. The `reader` has read the `observation`."""
    vocabulary = reader.vocabulary
    is_opening, trained = observation.action[1] == OPENING, len(vocabulary.templates)
    has_other_cause = reader.extra_templates or len(reader.letdowns) >= _LETDOWNS
    if vocabulary.loose and not (is_opening or has_other_cause):
        return None  # as at most steps, and quickly
    played = reader.spell(observation.action.tolist())
    words = [token for token in vocabulary.lexicon.split(normalise(text)) if token[0].isalpha()]
    unknown = [w for w in words if w not in vocabulary.word_index and w not in vocabulary.lexicon]
    if len(reader.letdowns) >= _LETDOWNS:
        commands = ", ".join(repr(command[:80]) for command in dict.fromkeys(reader.letdowns))
        return (
            f"The game keeps rejecting commands that the model expects to work: {commands}. Check "
            "that it takes those forms, and that the model is given each of its answers."
        )
    is_telling = is_opening or (len(words) >= _SHORT and not vocabulary.loose)
    if len(unknown) > (1 - _FEW) * len(words) and is_telling:
        return (
            f"The model does not know {len(unknown)} of this text's {len(words)} words, such as "
            f"{unknown[0][:40]!r}, so it cannot follow the game. Train a model on games like it."
        )
    if is_opening and observation.mentions.max() < 0:
        return (
            "The model finds no object in this opening. Pass all of the game's first text, and "
            "give the names of its rooms and things as names=."
        )
    cure = "If it names a new thing, give that name in names=."
    for command in observation.candidates[observation.candidates[:, 1] >= trained].tolist():
        # With a tagger, warn only if the text has the command's unknown word and it was missed.
        if not has_tagger or {*reader.templates[command[1]]} & {*unknown}:
            return f"Training never had a command like {reader.spell(command)[:80]!r}. {cure}"
    if not (observation.listed or observation.rejected) and observation.action[1] >= trained:
        return (
            f"Training never had a command like {played[:80]!r}, so the belief may be wrong if the "
            "game took it. Use the forms of belief.commands."
        )
    return None
