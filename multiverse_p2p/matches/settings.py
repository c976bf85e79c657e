"""The player's settings file: `key = value` lines, read as people type and save them."""

import codecs
import contextlib
import difflib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lockstep import plain, plain_name

from ..drivers.bots import STRENGTHS
from ..system.errors import MultiverseError
from ..system.files import data_folder, replacing

ACTIONS = ("throttle", "brake", "left", "right", "respawn")
KEYBOARDS = ("", "second ", "third ", "fourth ")  # by seat: what its keys' settings begin with
NAMES = tuple(f"{prefix}name" for prefix in KEYBOARDS)
UNBOUND = "none"
PICTURES = ("auto", "sharp", "plain", "blocks")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_MOST_BYTES = 1 << 16
_SWITCH = {"yes": True, "on": True, "true": True, "1": True, "no": False, "off": False, "false": False, "0": False}


def _one_of(options: tuple[str, ...]) -> Callable[[str], str]:
    def convert(text: str) -> str:
        if text.lower() not in options:
            raise ValueError(f"one of {', '.join(options)}")
        return text.lower()

    return convert


def _switch(text: str) -> bool:
    if text.lower() not in _SWITCH:
        raise ValueError("yes or no")
    return _SWITCH[text.lower()]


def _number(low: int, high: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        match = re.fullmatch(r"\+?(\d{1,9})([.,]0*)?\s*%?", text)
        if not match or not low <= int(match[1]) <= high:
            raise ValueError(f"a whole number from {low} to {high}")
        return int(match[1])

    return convert


class _Key(NamedTuple):
    default: str
    convert: Callable[[str], Any]  # raises ValueError, whose text says what was wanted
    comment: str = ""  # above it, in a new file


def _bindings(prefix: str, defaults: str, comment: str) -> dict[str, _Key]:
    return {
        prefix + action: _Key(default, str.lower, comment if action == ACTIONS[0] else "")
        for action, default in zip(ACTIONS, defaults.split(), strict=True)
    }


_KEYS = {
    "name": _Key("", plain_name, "Shown to your rivals, and kept in replays"),
    "second name": _Key("", plain_name, "The others on a split screen"),
    "third name": _Key("", plain_name),
    "fourth name": _Key("", plain_name),
    "bot": _Key("medium", _one_of(STRENGTHS), ", ".join(STRENGTHS)),
    "volume": _Key("60", _number(0, 100), "Percent"),
    "full screen": _Key("no", _switch, "F11 changes it while playing"),
    "picture": _Key(
        "auto", _one_of(PICTURES), "auto drops from sharp to plain to blocks when the machine falls behind"
    ),
    "dead zone": _Key("12", _number(0, 80), "Percent of a stick's or a trigger's travel"),
    "steering ticks": _Key("5", _number(1, 30), "How long a held key takes to reach full lock"),
    **_bindings(
        "", "w s a d r", "Keys, by SDL's names: up, space, left shift, [4] on the keypad. Orange's on a split screen"
    ),
    **_bindings("second ", "up down left right backspace", "These work too, and are Blue's on a split screen"),
    **_bindings("third ", "i k j l u", "Green's"),
    **_bindings("fourth ", "[8] [5] [4] [6] [7]", "Pink's"),
    **_bindings("pad ", "a x dpleft dpright y", "Gamepad buttons, beside the triggers and the left stick"),
    **_bindings("wheel ", f"{UNBOUND} " * len(ACTIONS), "A device with no mapping: axis 1 from 1 to -1, or button 4"),
}
_SQUASHED = {key.replace(" ", ""): key for key in _KEYS}


def settings_path() -> Path:
    return data_folder() / "settings.ini"


class Settings:
    def __init__(self, text: str = "", path: Path | None = None) -> None:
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
        before = _read_text(self._path) or template()
        numbers = Settings(before, self._path)._lines
        lines = _LINE_BREAK.split(before.rstrip())
        for key, value in changes.items():
            setting = f"# {key} = {_KEYS[key].default}".rstrip() if value is None else f"{key} = {_quoted(value)}"
            commented = (number for number, line in enumerate(lines, 1) if line.startswith(f"# {key} ="))
            if number := numbers.get(key) or next(commented, 0):
                lines[number - 1] = setting
            elif value is not None:
                lines.append(setting)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path.resolve()) as file:
                file.write("\n".join([*lines, ""]).encode())
        except OSError as error:
            raise MultiverseError(
                f"the change holds until you quit, since {self._path} cannot be written: {error.strerror}"
            ) from error

    def error(self, key: str, problem: str) -> MultiverseError:
        return MultiverseError(f"{self._path}, line {self._lines.get(key, '?')}: {problem}")

    def _read_line(self, number: int, line: str) -> None:
        typed, *rest = (part.strip() for part in re.split("[=:]", line, maxsplit=1))
        key = _SQUASHED.get(re.sub(r"[\s_-]", "", typed.lower()), typed)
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
        quoted = re.match(r"""["'\u201c\u2018](.*?)["'\u201d\u2019]\s*([#;].*)?$""", rest[0])
        value = (quoted[1] if quoted else re.split(r"\s[#;]", rest[0])[0]).strip()
        if not value:
            return
        try:
            self._values[key] = _KEYS[key].convert(value)
        except ValueError as error:
            raise self.error(key, f"'{key}' must be {error}, not '{plain(value, 40)}'") from None


def _quoted(value: str) -> str:
    """Only if it would otherwise be read as a comment, or lose quotes of its own."""
    return f'"{value}"' if re.search(r"""\s[#;]|^["'\u201c\u2018]""", value) else value


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")  # Notepad's "ANSI"


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise MultiverseError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > _MOST_BYTES:
        raise MultiverseError(f"{path} is too large to be a settings file")
    return _decode(data)


def read_settings(path: Path | None = None) -> Settings:
    path = path or settings_path()
    return Settings(_read_text(path), path)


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
