"""How one game words the commands that the games of training worded in several ways."""

from typing import NamedTuple

from ootd.text.commands import Template

Wordings = tuple[Template, ...]
"""Of one command, the most usual first: "move {0} to {1}" and "put {0} in/on {1}"."""
_Attempt = tuple[Template, tuple[str, ...]]


class Dialect(NamedTuple):
    """What play has shown so far."""

    proven: frozenset[Template] = frozenset()
    """The game has taken or listed these."""
    refused: frozenset[_Attempt] = frozenset()
    """Wordings, with their names, that should have worked. The game has proven none instead."""
    is_lenient: bool = False
    """It has taken a command in a form of its own, as "n" for "go north"."""

    def wording(self, wordings: Wordings) -> Template:
        """The one to play: a proven one, or else the one that was refused least."""
        refusals = [form for form, _ in self.refused]
        return min(wordings, key=lambda form: (form not in self.proven, refusals.count(form)))

    def is_settled(self, wordings: Wordings) -> bool:
        return not self.proven.isdisjoint(wordings)

    def rules_out(self, form: Template, wordings: Wordings) -> bool:
        return self.is_settled(wordings) and form not in self.proven

    def taking(self, *forms: Template) -> "Dialect":
        return self._replace(proven=self.proven.union(forms))

    def refusing(self, form: Template, names: tuple[str, ...], wordings: Wordings) -> "Dialect":
        """A command that is refused in all its `wordings` says nothing of any of them."""
        refused, each = self.refused | {(form, names)}, {(other, names) for other in wordings}
        return self._replace(refused=refused - each if each <= refused else refused)
