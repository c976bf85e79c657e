"""The player's settings file: `key = value` lines, read as people type and save them."""

import contextlib
import difflib
import errno
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lockstep import plain, plain_name

from ...drivers.bots import STRENGTHS
from ...system.errors import MultiverseError, cause
from ...system.files import data_folder, read_at_most, real_path, replacing
from ...system.locks import sole_writer
from ...system.text import Text, decode

ACTIONS = ("throttle", "brake", "left", "right", "respawn")
KEYBOARDS = ("", "second ", "third ", "fourth ")  # by seat: what its keys' settings begin with
NAMES = tuple(f"{prefix}name" for prefix in KEYBOARDS)
UNBOUND = "none"
PLACE = "place "  # before a key's name: wherever a US keyboard has that key
PICTURES = ("auto", "sharp", "plain", "blocks")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_MOST_BYTES = 1 << 16
_QUOTED = re.compile(r"""(?:["\u201c](.*?)["\u201d\u201c]|['\u2018](.*?)['\u2019\u2018])(\s*[#;].*)?""")
_COMMENT = re.compile(r"\s+[#;].*")
_ONLY_A_COMMENT = re.compile(r"[#;]+\s+[^#;\s]")  # unlike the key ; or the name #1
_SWITCH = {"yes": True, "on": True, "true": True, "1": True, "no": False, "off": False, "false": False, "0": False}


def _keyword(text: str) -> str:
    """An input method types full-width letters."""
    return unicodedata.normalize("NFKC", text).lower()


def _one_of(options: tuple[str, ...]) -> Callable[[str], str]:
    def convert(text: str) -> str:
        if _keyword(text) not in options:
            raise ValueError(f"one of {', '.join(options)}")
        return _keyword(text)

    return convert


def _switch(text: str) -> bool:
    if _keyword(text) not in _SWITCH:
        raise ValueError("yes or no")
    return _SWITCH[_keyword(text)]


def _number(low: int, high: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        match = re.fullmatch(r"\+?(\d{1,9})([.,]0*)?\s*%?", _keyword(text))
        if not match or not low <= int(match[1]) <= high:
            raise ValueError(f"a whole number from {low} to {high}")
        return int(match[1])

    return convert


class _Key(NamedTuple):
    default: str
    convert: Callable[[str], Any]  # raises ValueError, whose text says what was wanted
    comment: str = ""  # above it, in a new file


def _bindings(prefix: str, defaults: str, comment: str, kind: str = "") -> dict[str, _Key]:
    return {
        prefix + action: _Key(kind + default, str.lower, comment if action == ACTIONS[0] else "")
        for action, default in zip(ACTIONS, defaults.split(), strict=True)
    }


_KEYS = {
    "name": _Key("", plain_name, "Shown to your rivals, and kept in replays"),
    "second name": _Key("", plain_name, "The others on a split screen"),
    "third name": _Key("", plain_name),
    "fourth name": _Key("", plain_name),
    "bot": _Key("medium", _one_of(STRENGTHS), ", ".join(STRENGTHS)),
    "heir": _Key("yes", _switch, "Whether you take a room over if its host goes, which opens a port"),
    "volume": _Key("60", _number(0, 100), "Percent"),
    "rumble": _Key("100", _number(0, 100), "Percent, for a gamepad"),
    "full screen": _Key("no", _switch, "F11 changes it while playing"),
    "picture": _Key(
        "auto", _one_of(PICTURES), "auto drops from sharp to plain to blocks when the machine falls behind"
    ),
    "dead zone": _Key("12", _number(0, 80), "Percent of a stick's or a trigger's travel"),
    "steering ticks": _Key("5", _number(1, 30), "How long a held key takes to reach full lock"),
    **_bindings(
        "",
        "w s a d r",
        "Keys: up, left shift, [4] on the keypad, z (whichever types it), place z (where a US keyboard has it)",
        PLACE,
    ),
    **_bindings("second ", "up down left right backspace", "These work too, and are Blue's on a split screen"),
    **_bindings("third ", "i k j l u", "Green's", PLACE),
    **_bindings("fourth ", "[8] [5] [4] [6] [7]", "Pink's"),
    **_bindings("pad ", "a x dpleft dpright y", "Gamepad buttons, beside the triggers and the left stick"),
    **_bindings("wheel ", f"{UNBOUND} " * len(ACTIONS), "A device with no mapping: axis 1 from 1 to -1, or button 4"),
}
_SQUASHED = {key.replace(" ", ""): key for key in _KEYS}


def settings_path() -> Path:
    return data_folder() / "settings.ini"


class Settings:
    def __init__(self, text: str = "", path: Path | None = None) -> None:
        self.notice = ""  # of a file that is ambiguous, or cannot be read
        self._path = path or settings_path()
        self._lines: dict[str, int] = {}  # where each key is set
        self._values = {name: key.convert(key.default) for name, key in _KEYS.items()}
        for number, line in enumerate(_LINE_BREAK.split(text), 1):
            line = line.strip().lstrip("\ufeff")
            if line and line[0] not in "#;" and not re.fullmatch(r"\[[^=]*\]", line):
                self._read_line(number, line)

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def is_set(self, key: str) -> bool:
        return key in self._lines

    @property
    def names(self) -> tuple[str, ...]:
        """By seat."""
        return tuple(self[key] for key in NAMES)

    def change(self, changes: dict[str, str | None]) -> None:
        """At once, and in the file, whose other lines stay as they are. None brings back the default."""
        for key, value in changes.items():
            self._values[key] = _KEYS[key].convert(_KEYS[key].default if value is None else value)
            if value is None:
                self._lines.pop(key, None)
            else:
                self._lines.setdefault(key, 0)
        try:
            with sole_writer(self._path.parent):
                content = _changed(_read_text(self._path), changes, self._path)
                with replacing(real_path(self._path)) as file:
                    file.write(content)
                self.notice = read_settings(self._path).notice
        except OSError as error:
            raise MultiverseError(
                f"the change holds until you quit, since {self._path} cannot be written: {cause(error)}"
            ) from error
        except UnicodeEncodeError:
            raise MultiverseError(f"the change holds until you quit; to keep it, save {self._path} as UTF-8") from None

    def error(self, key: str, problem: str) -> MultiverseError:
        return MultiverseError(f"{self._path}, line {self._lines.get(key, '?')}: {problem}")

    def _read_line(self, number: int, line: str) -> None:
        typed, *rest = _halves(line)
        key = _SQUASHED.get(re.sub(r"[\s_-]", "", _keyword(typed)), typed)
        earlier = self._lines.get(key)
        self._lines[key] = number
        if not rest:
            raise self.error(key, f"'{plain(line, 40)}' is not of the form key = value")
        if key not in _KEYS:
            near = difflib.get_close_matches(typed.lower(), _KEYS, 1)
            suggestion = f"; did you mean '{near[0]}'?" if near else ""
            raise self.error(key, f"there is no setting '{plain(typed, 40)}'{suggestion}")
        if earlier:
            raise self.error(key, f"'{key}' is already set on line {earlier}")
        value, _ = _value_and_comment(rest[0])
        if not value:
            return
        try:
            self._values[key] = _KEYS[key].convert(value)
        except ValueError as error:
            raise self.error(key, f"'{key}' must be {error}, not '{plain(value, 40)}'") from None


def _halves(line: str) -> list[str]:
    return [part.strip() for part in re.split("[=:]", line, maxsplit=1)]


def _value_and_comment(written: str) -> tuple[str, str]:
    if quoted := _QUOTED.fullmatch(written):
        return (quoted[1] or quoted[2] or "").strip(), (quoted[3] or "").strip()
    if _ONLY_A_COMMENT.match(written):
        return "", written
    value = _COMMENT.sub("", written)
    return value, written[len(value) :].strip()


def _quoted(value: str) -> str:
    """Only if it would otherwise be read as a comment, or lose quotes of its own."""
    spellings = (value, f'"{value}"', f"'{value}'")
    return next((one for one in spellings if _value_and_comment(f"{one}  # note") == (value, "# note")), spellings[1])


def _changed(before: Text, changes: dict[str, str | None], path: Path) -> bytes:
    text = before.text or template()
    numbers = Settings(text, path)._lines
    lines = _LINE_BREAK.split(text.rstrip())
    untouched = dict(enumerate(lines, 1))
    for key, value in changes.items():
        setting = f"# {key} = {_KEYS[key].default}" if value is None else f"{key} = {_quoted(value.strip())}"
        commented = (number for number, line in enumerate(lines, 1) if line.startswith(f"# {key} ="))
        if number := numbers.get(key) or next(commented, 0):
            _, comment = _value_and_comment(_halves(lines[number - 1])[1])
            lines[number - 1] = f"{setting}  {comment}".rstrip()
            untouched[number] = comment
        elif value is not None:
            lines.append(setting)
    # Letters that were only guessed at go back as the bytes that they were.
    guessed = not before.is_unicode and not "".join(untouched.values()).isascii()
    return "\n".join([*lines, ""]).encode(before.encoding if guessed else "utf-8")


def _read_text(path: Path) -> Text:
    try:
        return decode(read_at_most(path, _MOST_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return decode(b"")


def read_settings(path: Path | None = None) -> Settings:
    path = path or settings_path()
    try:
        content = _read_text(path)
    except OSError as error:
        if error.errno == errno.EFBIG:
            raise MultiverseError(f"cannot read {path}: {cause(error)}") from error
        settings = Settings("", path)
        settings.notice = f"cannot read {path}: {cause(error)}; the defaults apply"
        return settings
    if "\0" in content.text.partition("=")[0]:
        raise MultiverseError(f"{path} is not text that can be read; save it as UTF-8")
    settings = Settings(content.text, path)
    if not content.is_unicode:
        settings.notice = f"{path} is not Unicode, so a name in it may be misread; save it as UTF-8"
    return settings


def template() -> str:
    lines = ["# Multiverse P2P's settings. To change one, take the # from the start of its line."]
    for name, key in _KEYS.items():
        if key.comment:
            lines += ["", f"## {key.comment}"]
        lines.append(f"# {name} = {key.default}".rstrip())
    return "\n".join(lines) + "\n"


def offer_template() -> None:
    """So that there is a file to find and edit."""
    with contextlib.suppress(OSError):
        settings_path().parent.mkdir(parents=True, exist_ok=True)
        with settings_path().open("x", encoding="utf-8") as file:
            file.write(template())
