"""Failures that a user can act on. The command line prints their text and no traceback."""


class MultiverseError(Exception):
    """The message names the cause and, where there is one, the cure."""


class UsageError(MultiverseError):
    """Flags that cannot go together, where it takes more than their words to see it."""


class WorldError(MultiverseError):
    """A world is missing, damaged, or of a format that this version does not know."""


class BackendError(MultiverseError):
    """A back end cannot run here, or does not give the world's known answer."""


class UserCodeError(MultiverseError):
    """A model or a driver of the user's has raised an exception. The command line prints its traceback too."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback


def first_line(error: BaseException) -> str:
    """Of another library's error, for a message of ours."""
    return str(error).strip().split("\n")[0] or type(error).__name__


def cause(error: BaseException) -> str:
    """The same, for a message that names the file itself: without the system's number for the error."""
    return getattr(error, "strerror", None) or first_line(error)


def explain(error: Exception) -> str:
    """A whole message, of an error of ours or of the system's."""
    if not isinstance(error, OSError):
        return str(error)
    return f"{error.filename}: {cause(error)}" if error.filename else cause(error)
