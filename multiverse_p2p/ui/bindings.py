"""Which key, button or axis does what, as the settings have it."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pygame

from lockstep import plain

from ..matches.settings import ACTIONS, KEYBOARDS, UNBOUND, Settings

PAD = "pad "
WHEEL = "wheel "
# SDL's names, in SDL's order.
BUTTON_NAMES = "a b x y back guide start leftstick rightstick leftshoulder rightshoulder dpup dpdown dpleft dpright"
_BUTTONS = {name: number for number, name in enumerate(BUTTON_NAMES.split())}
_KEY_ALIASES = {"enter": "return", "esc": "escape", "shift": "left shift", "ctrl": "left ctrl", "alt": "left alt"}
FIXED_KEYS = {pygame.K_ESCAPE: "the menu", pygame.K_F11: "full screen"}
FIXED_BUTTONS = {pygame.CONTROLLER_BUTTON_START: "the menu"}

Bindings = dict[str, int]  # from an action to its key or button; one that is unbound is left out


class Lever(NamedTuple):
    """An axis or a button of a device that SDL has no mapping for, such as a wheel."""

    kind: str  # "axis" or "button"
    number: int
    rest: float = 0.0
    full: float = 1.0

    def __str__(self) -> str:
        travel = f" from {self.rest:g} to {self.full:g}" if self.kind == "axis" else ""
        return f"{self.kind} {self.number}{travel}"

    def share(self, position: float) -> float:
        return min(max((position - self.rest) / (self.full - self.rest), 0), 1)


def key_code(name: str) -> int:
    name = " ".join(name.replace("arrow", "").replace("_", " ").split()) or name
    return pygame.key.key_code(_KEY_ALIASES.get(name, name))


def key_name(key: int) -> str:
    return pygame.key.name(key, use_compat=False)


def button_code(name: str) -> int:
    return _BUTTONS["".join(filter(str.isalpha, name)).replace("dpad", "dp")]


def _lever(text: str) -> Lever:
    number = r"(-?[01](?:\.\d+)?)"
    match = re.fullmatch(rf"(axis|button)\s*(\d{{1,3}})(?:\s+from\s+{number}\s+to\s+{number})?", text)
    if not match or float(match[3] or 0) == float(match[4] or 1):
        raise ValueError(text)
    return Lever(match[1], int(match[2]), float(match[3] or 0), float(match[4] or 1))


def _misnamed(settings: Settings, key: str, kind: str) -> Exception:
    return settings.error(key, f"'{plain(settings[key], 40)}' is not the name of {kind}")


class Layouts:
    """No key has two jobs: one that the player set comes before a default, and `clashes` names each loser."""

    def __init__(self, settings: Settings) -> None:
        """pygame's display must be initialised, for the names of keys."""
        self.clashes: dict[str, str] = {}  # from a setting that has lost its key, to a sentence that says so
        self._settings = settings
        self.keyboards = self._bind(KEYBOARDS, key_code, "a key", FIXED_KEYS)
        buttons = f"a button ({BUTTON_NAMES.replace(' ', ', ')})"
        (self.pad,) = self._bind((PAD,), button_code, buttons, FIXED_BUTTONS)
        self.wheel: dict[str, Lever] = {}
        for action in ACTIONS:
            try:
                if settings[WHEEL + action] != UNBOUND:
                    self.wheel[action] = _lever(settings[WHEEL + action])
            except ValueError:
                raise _misnamed(
                    settings, WHEEL + action, "a lever, such as 'axis 1 from 1 to -1' or 'button 4'"
                ) from None

    def _bind(
        self, prefixes: tuple[str, ...], code_of: Callable[[str], int], kind: str, fixed: dict[int, str]
    ) -> list[Bindings]:
        settings = self._settings
        layouts: dict[str, Bindings] = {prefix: {} for prefix in prefixes}
        jobs = dict(fixed)
        wanted = [(prefix, action) for prefix in prefixes for action in ACTIONS if settings[prefix + action] != UNBOUND]
        for prefix, action in sorted(wanted, key=lambda job: not settings.is_set("".join(job))):
            key = prefix + action
            try:
                code = code_of(settings[key])
            except (ValueError, KeyError):
                raise _misnamed(settings, key, kind) from None
            if code in jobs:
                self.clashes[key] = (
                    f"'{plain(settings[key], 40)}' has two jobs, {jobs[code]} and '{key}'; it does the first"
                )
            else:
                jobs[code] = f"'{key}'"
                layouts[prefix][action] = code
        return list(layouts.values())
