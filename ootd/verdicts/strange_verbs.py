"""What a command means whose first word begins no form that the game takes, or several."""

import difflib

from ootd.text.commands import PLACEHOLDERS, Template, fill, parse
from ootd.text.meaning import meant
from ootd.text.operators import Operator
from ootd.text.reader import Reader
from ootd.text.vocabulary import formless
from ootd.world.belief import Belief, contents, graph_of
from ootd.world.simulator import Simulator, imagine_taken

ALIKE = 0.85
"""How like a word its misspelling is."""


def guess_meaning(world: Simulator, belief: Belief, command: str) -> str | None:
    """It may be a command that should fail too, as "grab" means "take" even with full hands.

    What is possible now only breaks a tie between forms with two things, such as all with "with".
    """
    reader, possible = contents(belief).reader, possible_commands(belief)
    form, names = parse(command, reader.lexicon)
    forms = [it for it in reader.vocabulary.taken_forms if Operator(it).arity == len(names)]
    options = [*{*possible, *(fill(other, names) for other in forms)}]
    spelt = {_letters(other): fill(other, names) for other in forms}
    misspelt = [spelt[it] for it in difflib.get_close_matches(_letters(form), spelt, 1, ALIKE)]
    guess = (
        _by_answer(world, belief, command, possible)
        or next(iter(misspelt), None)
        or meant(command, options, reader.lexicon)
        or (_between_alike(command, options, possible, reader) if len(names) > 1 else None)
    )
    return None if guess is None else reader.reworded(guess)


def possible_commands(belief: Belief) -> list[str]:
    held = contents(belief)
    return [*map(held.reader.spell, held.scores.likely.tolist())]


def _between_alike(
    command: str, options: list[str], possible: list[str], reader: Reader
) -> str | None:
    fitting = [option for option in options if meant(command, [option], reader.lexicon)]
    return meant(command, {*fitting} & {*possible}, reader.lexicon)


def _by_answer(world: Simulator, belief: Belief, command: str, possible: list[str]) -> str | None:
    """The command that does what the model reads in "You turn on lamp", for "turn on lamp".

    Players often borrow their verbs from the game's own answers.
    """
    held = contents(belief)
    reader, (form, names) = held.reader, parse(command, held.reader.lexicon)
    options = [option for option in possible if {*names} <= {*parse(option, reader.lexicon)[1]}]
    is_read = reader.vocabulary.loose and all(word in reader.vocabulary.word_index for word in form)
    if not (names and options and is_read):
        return None
    quiet = Belief(held._replace(reader=reader._replace(warned=True)))
    told = graph_of(world.observe(quiet, formless(names), f"You {command}."))
    after = map(graph_of, imagine_taken(world, [belief] * len(options), options))
    alike = [option for option, facts in zip(options, after, strict=True) if facts == told]
    return alike[0] if len(alike) == 1 and told != graph_of(belief) else None


def _letters(form: Template) -> str:
    return "".join(word for word in form if word not in PLACEHOLDERS)
