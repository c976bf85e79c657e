"""Where to join, from whatever a friend sent: an address, a code or the host's whole line, as a chat left it."""

import contextlib
import ipaddress
import re
import unicodedata
from dataclasses import dataclass
from itertools import zip_longest

from lockstep import Address, LockstepError, RoomCode, find_room_code, invite_secret, parse_address, refuse_broken_code

from ...system.errors import MultiverseError
from ...system.shell import leading_quoted

MOST_LETTERS = 1000
_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb"
_WRAPPING = _QUOTES + "<>()*~|,;!? "  # and a chat's marks for emphasis
_MOST_PIECES = 6  # of one address
_INVITE_LETTERS = 26
_INVITE = re.compile(r"(?<![\w.:-])(?:(?:[a-z0-9]\s*){7}-\s*){3}(?:\s*[a-z0-9]){0,5}(?![a-z0-9]|[.:]\w)", re.I | re.A)
_HOSTS_WORDS = re.compile(r"^.*(?:friend types:|friends join at)|invite code:", re.I)
_PROGRAM = re.compile(r"(?:python launcher\.py|multiverse- ?p2p) (?=-)", re.I)
_FLAG_NAMES = ("join", "watch", "invite", "world", "relay")
# A chat may turn two dashes into one, and a line may be wrapped anywhere.
_FLAG = re.compile(
    rf"(?<![a-z0-9.-])-(?:\s*-)?\s*({'|'.join(' ?'.join(name) for name in _FLAG_NAMES)})(?:[\s=]+|$)", re.I | re.A
)


@dataclass(frozen=True)
class Destination:
    """It has a code or an address."""

    code: RoomCode | None = None
    address: Address | None = None
    invite: str | None = None
    world: str | None = None  # as the host named it


def _tidy(text: str) -> str:
    """One line, with nothing invisible, only plain dashes, and no program's name."""
    letters = []
    for letter in unicodedata.normalize("NFKC", text):
        kind = unicodedata.category(letter)
        if kind != "Cf":
            letters.append("-" if kind == "Pd" or letter == "\u2212" else letter)
    unquoted = re.sub(r"(?m)^\s*>+ ", " ", "".join(letters))
    return _PROGRAM.sub("", " ".join(unquoted.split()))


def _bare(word: str) -> str:
    inner = word.lstrip(_WRAPPING).rstrip(_WRAPPING + ".")
    return inner.strip("_") if inner.endswith("_") else inner  # a name may begin with one


def _flags(text: str) -> dict[str, str]:
    """Each with all that follows it, up to the next. The host prints a line for each address, and the first counts."""
    _, *parts = _FLAG.split(text)
    flags: dict[str, str] = {}
    for name, value in zip(parts[::2], parts[1::2], strict=True):
        flags.setdefault(name.lower().replace(" ", "").replace("watch", "join"), value.strip())
    return flags


def _is_numeric(address: Address) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(address.host))
    return False


def _carries_on(start: str, word: str) -> bool:
    """Whether a word is the rest of an address that a line break split."""
    unfinished = start.endswith(("-", ":", "[")) and not start.endswith("::")
    if unfinished or word.startswith(("-", ".", ":", "]")):
        return not word.startswith("--")
    figures = r"[0-9a-f.:\[\]]*"
    both_numeric = re.fullmatch(figures, start + _bare(word), re.I) and re.search(r"[\d:]|^[a-f]{1,4}\]", word)
    return bool(both_numeric) or bool(re.fullmatch(r"\S+:\d+", start) and _bare(word).isdecimal())


def _leading_address(text: str, port: int) -> Address:
    """The words after it are someone's talk."""
    start, *rest = text.lstrip(_WRAPPING).split()[:_MOST_PIECES] or [""]
    spellings = [start]
    for word, following in zip_longest(rest, rest[1:], fillvalue=""):
        counts_something = word.isdecimal() and following.isalpha()  # "2 seats left"
        if not _carries_on(spellings[-1], word) or (counts_something and spellings[-1][-1].isalnum()):
            break
        spellings.append(spellings[-1] + word)
    for spelling in reversed(spellings[1:]):
        with contextlib.suppress(LockstepError):
            return parse_address(_bare(spelling), port)
    return parse_address(_bare(spellings[-1]), port)


def _address_in(text: str, port: int) -> Address:
    """In a sentence, only an address in figures can be told from the other words."""
    words = text.split()
    for start, word in enumerate(words):
        with contextlib.suppress(LockstepError):
            address = _leading_address(" ".join(words[start : start + _MOST_PIECES]), port)
            if _is_numeric(address) and re.search(r"[\d\[]", word):
                return address
    refuse_broken_code(re.sub(r"(?<!\w)_+|_+(?!\w)", "", text))
    return parse_address(_bare(text).replace("- ", "-"), port)


def _invite_after_flag(value: str) -> str:
    invite = ""
    for word in value.split():
        if len(invite.replace("-", "")) >= _INVITE_LETTERS:
            break
        invite += _bare(word)
    invite_secret(invite)
    return invite


def _world_after_flag(value: str) -> str | None:
    return leading_quoted(value) or _bare(value.partition(" ")[0]) or None


def read_destination(typed: str, port: int, relay: str | None = None) -> Destination:
    """`port` and `relay` are for a text that names none. A whole code counts before anything else in it."""
    if len(typed) > MOST_LETTERS:
        raise MultiverseError(f"that is too long for an address or a code: over {MOST_LETTERS} characters")
    text = _tidy(typed)
    if not _bare(text):
        raise MultiverseError("give the code or the address that the host sent")
    flags = _flags(text)
    world = _world_after_flag(flags.get("world", ""))
    if code := find_room_code(text, _bare(flags.get("relay", "").partition(" ")[0]) or relay):
        return Destination(code=code, world=world)
    invite = None
    if "invite" in flags:
        invite = _invite_after_flag(flags["invite"])
    elif found := _INVITE.search(text):
        invite = _invite_after_flag(found[0])
        text = f"{text[: found.start()]} {text[found.end() :]}"
    if "join" in flags:
        refuse_broken_code(flags["join"])
        return Destination(address=_leading_address(flags["join"], port), invite=invite, world=world)
    where = _HOSTS_WORDS.sub("", _FLAG.split(text)[0])
    if invite and not _bare(where):
        raise MultiverseError("that is a private room's invite code; give the host's address too, and then the code")
    return Destination(address=_address_in(where, port), invite=invite, world=world)
