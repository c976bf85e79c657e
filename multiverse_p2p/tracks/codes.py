"""Share codes: a document's bytes as one word of letters and digits, which no chat takes for markup.

After the prefix comes Base32 (RFC 4648) with no padding, of the document's size in two bytes, the document,
and the CRC-32 of both.
"""

import base64
import re
import string
import struct
import zlib

from .faults import TrackError

PREFIX = "MVT"
CHAT_LIMIT = 1_500  # characters; an import is simplified until its code is shorter
_SIZE = struct.Struct("<H")
_CHECK = struct.Struct("<I")
_WRAPPING = string.whitespace + "`'\"<>()*_.,!\u2018\u2019\u201c\u201d"
_BREAKS = re.compile(r"[\s\u00ad\u200b-]")  # what a chat or a mail puts into a long word


def _letters(data: bytes) -> str:
    return base64.b32encode(data).decode().rstrip("=")


def _bytes(letters: str) -> bytes:
    return base64.b32decode(letters + "A" * (-len(letters) % 8))


def encode(document: bytes) -> str:
    body = _SIZE.pack(len(document)) + document
    return PREFIX + _letters(body + _CHECK.pack(zlib.crc32(body)))


def _bare(text: str) -> str:
    return _BREAKS.sub("", text.strip(_WRAPPING)).upper()


def looks_like_code(text: str) -> bool:
    """Even a damaged one, so that its owner hears of the slip and not of a missing file."""
    bare = _bare(text)
    if bare.startswith(PREFIX) and len(bare) > 12:
        return True
    return len(bare) > 40 and sum(not letter.isalnum() for letter in bare) <= 1


def decode(text: str) -> bytes:
    bare = _bare(text)
    again = "copy the whole code again"
    if not bare.startswith(PREFIX):
        raise TrackError(f"the share code has a slip at its start, which should be {PREFIX}; {again}")
    if stray := re.search("[^A-Z2-7]", bare):
        raise TrackError(f"the share code has a slip: its character {stray.end()} cannot be {stray[0]!r}; {again}")
    letters = bare.removeprefix(PREFIX)
    (size,) = _SIZE.unpack_from(_bytes(letters[:8].ljust(8, "A")))
    document = _bytes(letters)[_SIZE.size :][:size]
    wanted = len(encode(bytes(size)))
    if len(bare) != wanted:
        count = f"it has {len(bare):,} characters and should have {wanted:,}"
        raise TrackError(f"the share code is cut short or has a slip: {count}; {again}")
    if encode(document) != bare:
        raise TrackError(f"the share code fails its check, so it has a typing slip; {again}")
    return document
