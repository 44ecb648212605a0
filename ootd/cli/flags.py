"""Checks on the flags of a command."""

from ootd.errors import OotdError, check_range


def check_flags(command: object, least: float, most: float, *names: str) -> None:
    try:
        check_range(command, least, most, *names)
    except ValueError as error:
        raise OotdError(f"--{error}.") from None
