"""A room code: all that a friend needs to reach a room across the internet.

It has 20 symbols of Crockford's base 32. Three name the relay, fifteen are the secret, and two are a check. The first
is a digit from 2 to 9, which tells a code from a machine's name. A relay of the host's own follows an @.
"""

import base64
import hashlib
import re
import secrets
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self
from urllib.parse import urlsplit

from ..core.errors import TransportError, plain
from .address import parse_address

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOKALIKES = str.maketrans("OIL", "011")
_SYMBOLS = 20
_GROUP = 5
_TAG_SYMBOLS = 3
_SECRET_SYMBOLS = 15
_CHECK_SYMBOLS = 2
_CHECK_PRIME = 1021  # so that any one wrong symbol, and any swap of neighbours, fails the check
_FIRST_TAG = 2 << 10
_TAGS = 4096  # for public relays, and as many again for others
KEYS_BYTES = 64
_STRETCH_ROUNDS = 1 << 16  # a relay sees the host's public key, and could try secrets against it
_MOST_RELAY_WORDS = 4  # that a line's wrapping may have broken its name into
_DEFAULT_PORTS = {"https": 443, "http": 80}

_WHOLE = re.compile(rf"(?<![a-z0-9])(?=([2-9](?:[\s-]*[a-z0-9]){{{_SYMBOLS - 1}}})(?![a-z0-9]))", re.I | re.A)
_BROKEN = re.compile(
    r"""(?<![\w.:/@-]) (?>
        [2-9][a-z0-9]{4} (?:-\s*[a-z0-9]*)+                          # its beginning
      | [2-9][a-z0-9]{4} (?:\ [a-z0-9]{5}\b){1,2} (?:\ [a-z0-9]+)?   # with spaces for dashes
      | [2-9][a-z0-9]{12,21}                                         # with neither
      | [2-9][a-z0-9]{2,9} (?:-[a-z0-9]{3,9}){3}                     # with letters lost or doubled
      | (?=[a-z-]*\d) [a-z0-9]{1,6} (?:-[a-z0-9]{4,6}){3}            # a slip in its first group
      | (?=[a-z-]*\d) [a-z0-9]{1,5} (?:-[a-z0-9]{5}){2}              # its end
    ) (?![\w-]|[.:]\w)""",
    re.I | re.A | re.X,
)


def parse_relay(text: str) -> str:
    """A relay's URL, in one spelling. A bare name means https."""
    typed = text.strip().lower()
    scheme, _, rest = typed.rpartition("://")
    scheme = scheme or "https"
    try:
        address = parse_address(rest, _DEFAULT_PORTS[scheme])
    except (TransportError, KeyError) as error:
        raise TransportError(f"'{plain(text)}' is not a relay; give https://name or http://name:port") from error
    where = str(address._replace(host=address.host.rstrip(".")))
    return f"{scheme}://{where.removesuffix(f':{_DEFAULT_PORTS[scheme]}')}"


def relay_name(url: str) -> str:
    return (urlsplit(url).hostname or url).rstrip(".")


def _number(symbols: str) -> int:
    number = 0
    for symbol in symbols:
        number = number * len(_ALPHABET) + _ALPHABET.index(symbol)
    return number


def _symbols(number: int, count: int) -> str:
    return "".join(_ALPHABET[number >> 5 * place & 31] for place in reversed(range(count)))


def _check(body: str) -> str:
    """It makes the whole code, as a number, a multiple of the prime."""
    return _symbols(-_number(body + "0" * _CHECK_SYMBOLS) % _CHECK_PRIME, _CHECK_SYMBOLS)


def _tag(url: str, own: bool) -> str:
    return _symbols(_FIRST_TAG + own * _TAGS + zlib.crc32(parse_relay(url).encode()) % _TAGS, _TAG_SYMBOLS)


def new_secret() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(_SECRET_SYMBOLS))


@dataclass(frozen=True)
class Keys:
    """What both sides derive from a code's secret."""

    host: bytes  # the secret key of the host's end of the tunnel
    password: bytes  # a guest begins each stream with it
    invite: str  # for ZeroMQ's CURVE, which keeps other users of either machine off the loopback ports

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        if len(data) != KEYS_BYTES:
            raise ValueError(f"keys are made of {KEYS_BYTES} bytes")
        return cls(data[:32], data[32:48], base64.b32encode(data[48:]).decode().rstrip("="))


@lru_cache(4)
def keys_of(secret: str) -> Keys:
    return Keys.from_bytes(hashlib.pbkdf2_hmac("sha512", secret.encode(), b"lockstep room code", _STRETCH_ROUNDS))


@dataclass(frozen=True)
class RoomCode:
    tag: str
    secret: str = field(repr=False)
    relay: str | None = None  # the URL of one that is not public

    @classmethod
    def for_relay(cls, secret: str, url: str, own: bool) -> Self:
        return cls(_tag(url, own), secret, parse_relay(url) if own else None)

    @property
    def has_own_relay(self) -> bool:
        return _number(self.tag) >= _FIRST_TAG + _TAGS

    def names(self, url: str) -> bool:
        return self.tag == _tag(url, self.has_own_relay)

    @property
    def short(self) -> str:
        """Without its relay."""
        body = self.tag + self.secret
        symbols = body + _check(body)
        return "-".join(symbols[start : start + _GROUP] for start in range(0, _SYMBOLS, _GROUP))

    def __str__(self) -> str:
        return f"{self.short}@{self.relay.removeprefix('https://')}" if self.relay else self.short


def _with_relay(code: RoomCode, after: str, relay: str | None) -> RoomCode:
    written = re.match(r"\s*@([\w\s.:/\[\]-]*)", after, re.A)
    words = written[1].split() if written else []
    spellings = ["".join(words[:count]).rstrip(".:_") for count in range(1, min(len(words), _MOST_RELAY_WORDS) + 1)]
    for spelling in [*spellings, *filter(None, [relay])]:
        try:
            url = parse_relay(spelling)
        except TransportError:
            continue
        if code.names(url):
            return RoomCode(code.tag, code.secret, url)
    if words or relay:
        raise TransportError("that code was made for another relay: the relay's name is mistyped or cut short")
    raise TransportError("that code is cut short: it goes on with an @ and the name of the host's own relay")


def find_room_code(text: str, relay: str | None = None) -> RoomCode | None:
    """The last whole code in the text. Case, spaces and dashes do not matter. `relay` stands in for one after an @."""
    for found in reversed(list(_WHOLE.finditer(text))):
        symbols = re.sub(r"[\s-]", "", found[1]).upper().translate(_LOOKALIKES)
        body = symbols[:-_CHECK_SYMBOLS]
        if set(symbols) <= set(_ALPHABET) and symbols == body + _check(body):
            code = RoomCode(body[:_TAG_SYMBOLS], body[_TAG_SYMBOLS:])
            return _with_relay(code, text[found.end(1) :], relay) if code.has_own_relay else code
    return None


def refuse_broken_code(text: str) -> None:
    """For a text with no whole code: raises if something in it was meant for one."""
    for found in _BROKEN.finditer(text):
        count = len(re.sub(r"[\s-]", "", found[0]))
        if count < _SYMBOLS:
            raise TransportError(f"that code is cut short: it has {count} of its {_SYMBOLS} letters and digits")
        raise TransportError("that code is mistyped: a letter or digit is wrong. Compare it with the host's")
