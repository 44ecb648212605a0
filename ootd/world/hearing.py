"""What to make of a played command, which may be short, sloppy or in another game's dialect."""

from ootd.text.commands import PLACEHOLDERS, RESTART, fill, parse
from ootd.text.dialects import Dialect
from ootd.text.meaning import meant
from ootd.text.reader import Reader
from ootd.text.vocabulary import formless
from ootd.world.belief import Contents


def heard(command: str, before: Contents, reader: Reader) -> str:
    """In a form of training. With no form to match, only the game's answer says what it did.

    The `reader` knows the names in that answer.
    """
    if not _is_sloppy(command, before, reader):
        return command
    forms = (form for form in reader.vocabulary.template_index if PLACEHOLDERS[0] not in form)
    options = {fill(form, ()) for form in forms}
    options.update(map(before.reader.spell, before.scores.commands.tolist()))
    return meant(command, options, reader.lexicon) or formless(parse(command, reader.lexicon)[1])


def after_success(command: str, before: Contents, reader: Reader) -> Dialect:
    """Once the game has taken a command."""
    if _is_sloppy(command, before, reader):
        return reader.dialect._replace(is_lenient=True)
    form, _ = parse(reader.as_trained(command), reader.lexicon)
    return reader.dialect.taking(form) if form in reader.vocabulary.wordings else reader.dialect


def after_failure(command: str, before: Contents, reader: Reader) -> tuple[Dialect, bool]:
    """Once a command has changed nothing. With whether its wording may be all that was wrong."""
    dialect = reader.dialect
    if _is_sloppy(command, before, reader):
        return dialect, not dialect.is_lenient
    form, names = parse(trained := reader.as_trained(command), reader.lexicon)
    wordings = reader.vocabulary.wordings.get(form, ())
    if not wordings or dialect.is_settled(wordings):
        return dialect, dialect.rules_out(form, wordings)
    if (code := reader.encode(trained)) is None or before.scores.find(code) is None:
        return dialect, False
    dialect = dialect.refusing(form, names, wordings)
    return dialect, (form, names) in dialect.refused


def _is_sloppy(command: str, before: Contents, reader: Reader) -> bool:
    if not reader.vocabulary.loose or command in (before.candidates or ()):
        return False
    if command == RESTART and not before.reader.has_begun:
        return False
    form, _ = parse(reader.as_trained(command), reader.lexicon)
    return form not in reader.vocabulary.template_index
