"""Failures whose text is fit to show to a player."""

import unicodedata

MAX_NAME = 16


class LockstepError(Exception):
    pass


class UsageError(LockstepError, ValueError):
    """The caller's mistake, raised at the call that makes it."""


class WireError(LockstepError):
    """A peer sent bytes that are no message. They are dropped; it is never the caller's mistake."""


class TransportError(LockstepError):
    """An address cannot be parsed, bound or dialled."""


class ReplayError(LockstepError):
    """A replay cannot be read or written, or does not match its simulation."""


def check_whole(what: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or not least <= value <= most:
        raise UsageError(f"{what} must be a whole number from {least} to {most}, not {value!r}")


def plain_name(text: object) -> str:
    """A player's name: short, on one line, and with nothing in it that a terminal or a font would obey."""
    return plain(unicodedata.normalize("NFC", " ".join(str(text)[:200].split())), MAX_NAME).strip()


def plain(text: object, limit: int = 200) -> str:
    """Text from a peer or a file, made safe for a terminal."""
    return "".join(char if char.isprintable() else "?" for char in str(text)[:limit])
