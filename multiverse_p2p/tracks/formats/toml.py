"""The game's own track file."""

import json
import re
import tomllib
from typing import Any

from ...system.errors import first_line
from ..codes import CHAT_LIMIT
from ..document import DEFAULT_WIDTH_DM, PER_METRE, THEMES, Track
from ..faults import TrackError
from .sketch import Sketch, check_count, pairs, text_of

_KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    "name": ((str,), "text in quotes"),
    "theme": ((str,), "text in quotes"),
    "width": ((int, float), "a number of metres"),
    "simplify": ((bool,), "true or false"),
    "points": ((list,), "a list such as [[0, 0], [220, 0], [120, 160]]"),
}
_MOST_POINTS = 100_000
_MOST_KEYS = 100
# A string's end is optional, so that one which lacks it is not scanned again from each of its quotes.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\[\s\S]|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\.|[^"\\\n])*+"?|#.*' + r"|'''[\s\S]*?(?:'{3,5}|\Z)|'[^'\n]*'?"
)
_DOTTED_KEY = re.compile(r"\.[^.,=\n]*\.[^.,=\n]*\.")


def _check_size(text: str) -> None:
    """Before the parser, which is slow, and whose time and memory grow with the square of a dotted key's length."""
    bare = _STRING_OR_COMMENT.sub("", text)
    check_count(max(bare.count(",") // 2, bare.count("[")) - _MOST_KEYS, _MOST_POINTS)  # a point has two commas
    if dotted := _DOTTED_KEY.search(bare):
        raise TrackError(f"it has a dotted key, or too many dots: {bare[dotted.start() :][:20]!r}")
    if bare.count("=") > _MOST_KEYS:
        raise TrackError(f"it has more than {_MOST_KEYS} keys; a track has {', '.join(_KEYS)}")


def _table(data: bytes) -> dict[str, Any]:
    decoded = text_of(data)
    if not decoded.is_unicode:
        raise TrackError("it is not Unicode, so its letters are ambiguous; save it as UTF-8")
    _check_size(decoded.text)
    try:
        entries = tomllib.loads(decoded.text)
    except (ValueError, RecursionError) as error:
        raise TrackError(f"it is not valid TOML: {first_line(error)}") from error
    table = {}
    for written, value in entries.items():
        key = written.lower()
        if key not in _KEYS:
            raise TrackError(f"there is no key {written[:40]!r}; a track has {', '.join(_KEYS)}")
        if key in table:
            raise TrackError(f"{key} is given twice")
        types, wanted = _KEYS[key]
        if type(value) not in types:
            raise TrackError(f"{key} should be {wanted}, and is {repr(value)[:40]}")
        table[key] = value
    return table


def read(data: bytes) -> Sketch:
    table = _table(data)
    if "points" not in table:
        raise TrackError(f"it has no points, which should be {_KEYS['points'][1]}")
    for index, point in enumerate(table["points"]):
        if isinstance(point, list) and len(point) > 2:  # as a decimal comma would make it
            raise TrackError(f"point {index + 1} should be two numbers, and is {repr(point)[:40]}")
    width = table.get("width", DEFAULT_WIDTH_DM / PER_METRE)
    if not abs(width) < 1e9:
        raise TrackError(f"width should be {_KEYS['width'][1]}")
    return Sketch(
        line=pairs(table["points"]),
        name=table.get("name", "").strip(),
        theme=table.get("theme", THEMES[0]).strip().lower(),
        width_dm=round(width * PER_METRE),
        drawn=True,
        simplify=table.get("simplify", True),
    )


def write(track: Track) -> bytes:
    """A file that reads back as exactly this track."""
    lines = [
        f"name = {json.dumps(track.name, ensure_ascii=False)}",  # JSON's escapes are all TOML's too
        f'theme = "{track.theme}"',
        f"width = {track.width_dm / PER_METRE:g}  # metres",
    ]
    if len(track.code) >= CHAT_LIMIT:
        lines.append("simplify = false  # keep every point, though the share code is long")
    lines.append("points = [  # metres east and north; a closed curve, driven in this order from the first")
    lines.extend(f"    [{x / PER_METRE:g}, {y / PER_METRE:g}]," for x, y in track.points)
    lines.append("]\n")
    return "\n".join(lines).encode()
