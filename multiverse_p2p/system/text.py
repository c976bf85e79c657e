"""Text files, as editors and spreadsheets save them."""

import math
from typing import NamedTuple

import charset_normalizer

# The first that fits is taken. cp1252 is Notepad's "ANSI" in the West, and latin_1 has the five bytes that it lacks.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


class Text(NamedTuple):
    text: str
    encoding: str

    @property
    def is_unicode(self) -> bool:
        """If not, its letters beyond ASCII are a guess."""
        return self.encoding.startswith("utf")


def decode(data: bytes) -> Text:
    """No statistic decides, since a name or two are too little to judge by. Bytes that are no text give NULs."""
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    reading = min(readings, key=lambda one: _ENCODINGS.index(one.encoding))
    return Text(str(reading), reading.encoding)
