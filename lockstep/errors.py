"""Failures whose text is fit to show to a player."""


class LockstepError(Exception):
    pass


class WireError(LockstepError):
    """A peer sent bytes that are no message. They are dropped; it is never the caller's mistake."""


class TransportError(LockstepError):
    """An address cannot be parsed, bound or dialled."""


class ReplayError(LockstepError):
    """A replay cannot be read or written, or does not match its simulation."""


def plain(text: object, limit: int = 200) -> str:
    """Text from a peer or a file, made safe for a terminal."""
    return "".join(char if char.isprintable() else "?" for char in str(text)[:limit])
