"""The error for a problem that the user can put right."""


class OotdError(Exception):
    """Bad input or an unusable environment. The message names the cause and the cure."""
