"""Failures whose text is fit to show to a player."""

import unicodedata

MAX_NAME = 16  # letters
# Invisible, and yet part of the spelling: the joiners of Persian, Sinhala and emoji, and Mongolian's vowel separator.
_JOINERS = "\u200c\u200d\u180e"
_FLAG_TAGS = ("\U000e0020", "\U000e007f")
_UNSAFE = ("Cc", "Cf", "Co", "Cs", "Zl", "Zp")  # not Cn: a letter may be newer than this Python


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


def _joins(char: str) -> bool:
    return char in _JOINERS or _FLAG_TAGS[0] <= char <= _FLAG_TAGS[1]


def plain_name(text: object) -> str:
    """A player's name: short, on one line, and with nothing in it that a terminal or a font would obey."""
    visible = "".join(char for char in str(text)[:200] if unicodedata.category(char) != "Cf" or _joins(char))
    return plain(unicodedata.normalize("NFC", " ".join(visible.split())), MAX_NAME).strip()


def plain(text: object, limit: int = 200) -> str:
    """Text from a peer or a file, made safe for a terminal.

    It has `limit` letters at most, each with its vowel signs, accents and joiners, and twice that many code points.
    """
    kept = []
    letters = 0
    for char in str(text)[: 2 * limit]:
        category = unicodedata.category(char)
        letters += not (category.startswith("M") or _joins(char))
        if letters > limit:
            break
        kept.append("?" if category in _UNSAFE and not _joins(char) else char)
    return "".join(kept)
