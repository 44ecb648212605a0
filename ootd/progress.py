"""How long work tells its caller where it stands."""


class Reporter:
    """Says nothing. The command line has one that prints."""

    def advance(self, task: str, done: int, total: int, **figures: float) -> None:
        """`task` has come this far, and these are its latest figures, if it has new ones."""

    def say(self, message: str) -> None:
        """Something that should stay on the screen."""

    def warn(self, message: str) -> None:
        """Something that the user may not have meant, although the work goes on."""

    def saved(self) -> None:
        """A checkpoint has just been written, and no file of the run changes until this returns."""


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"
