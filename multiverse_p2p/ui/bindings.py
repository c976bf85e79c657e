"""Which key, button or axis does what, as the settings have it."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import pygame

from lockstep import plain

from ..matches.setup.settings import ACTIONS, KEYBOARDS, PLACE, UNBOUND, Settings
from .keys import Caps, Key, located, parse_key

PAD = "pad "
WHEEL = "wheel "
ANY_DEVICE = ""
# SDL's names, in SDL's order.
BUTTON_NAMES = "a b x y back guide start leftstick rightstick leftshoulder rightshoulder dpup dpdown dpleft dpright"
_BUTTONS = {name: number for number, name in enumerate(BUTTON_NAMES.split())}
FIXED_KEYS = {pygame.K_ESCAPE: "the menu", pygame.K_F11: "full screen"}
FIXED_BUTTONS = {pygame.CONTROLLER_BUTTON_START: "the menu"}

Code = TypeVar("Code", int, Key)
Bindings = dict[str, Code]  # from an action to its key or button; one that is unbound is left out


class Lever(NamedTuple):
    """An axis or a button of a device that SDL has no mapping for, such as a wheel."""

    kind: str  # "axis" or "button"
    number: int
    rest: float = 0.0
    full: float = 1.0
    device: str = ANY_DEVICE  # its name, in lower case

    def __str__(self) -> str:
        travel = f" from {self.rest:g} to {self.full:g}" if self.kind == "axis" else ""
        device = f" on {self.device}" if self.device else ""
        return f"{self.kind} {self.number}{travel}{device}"

    def share(self, position: float) -> float:
        return min(max((position - self.rest) / (self.full - self.rest), 0), 1)


def button_code(name: str) -> int:
    return _BUTTONS["".join(filter(str.isalpha, name)).replace("dpad", "dp")]


def device_key(name: str) -> str:
    """The same for a device's name as SDL gives it and as a player types it."""
    return " ".join(name.lower().split())


def _lever(text: str) -> Lever:
    number = r"(-?[01](?:\.\d+)?)"
    travel = rf"\s+from\s+{number}\s+to\s+{number}"
    match = re.fullmatch(rf"(axis|button)\s*(\d{{1,3}})(?:{travel})?(?:\s+on\s+(.+))?", text)
    if not match or float(match[3] or 0) == float(match[4] or 1):
        raise ValueError(text)
    return Lever(match[1], int(match[2]), float(match[3] or 0), float(match[4] or 1), device_key(match[5] or ""))


def _misnamed(settings: Settings, key: str, kind: str) -> Exception:
    return settings.error(key, f"'{plain(settings[key], 40)}' is not the name of {kind}")


class Layouts:
    """No key has two jobs: one that the player set comes before a default, and `clashes` names each loser."""

    def __init__(self, settings: Settings) -> None:
        """pygame's display must be initialised, for the names of keys."""
        self.clashes: dict[str, str] = {}  # from a setting that has lost its key, to a sentence that says so
        self._settings = settings
        self.caps = Caps()
        fixed_keys = {Key(code): job for code, job in FIXED_KEYS.items()}
        self.keyboards = self._bind(KEYBOARDS, parse_key, located, "a key", fixed_keys)
        buttons = f"a button ({BUTTON_NAMES.replace(' ', ', ')})"
        (self.pad,) = self._bind((PAD,), button_code, int, buttons, FIXED_BUTTONS)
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
        self,
        prefixes: tuple[str, ...],
        code_of: Callable[[str], Code],
        locate: Callable[[Code], Code],
        kind: str,
        fixed: dict[Code, str],
    ) -> list[Bindings[Code]]:
        settings = self._settings
        layouts: dict[str, Bindings[Code]] = {prefix: {} for prefix in prefixes}
        jobs = {locate(code): job for code, job in fixed.items()}
        wanted = [(prefix, action) for prefix in prefixes for action in ACTIONS if settings[prefix + action] != UNBOUND]
        for prefix, action in sorted(wanted, key=lambda job: not settings.is_set("".join(job))):
            key = prefix + action
            try:
                code = code_of(settings[key])
            except (ValueError, KeyError):
                raise _misnamed(settings, key, kind) from None
            if locate(code) in jobs and not settings.is_set(key):
                code = code_of(settings[key].removeprefix(PLACE))  # version 0.1's default, which may lie elsewhere
            if first := jobs.get(locate(code)):
                name = self.caps.name(code).lower() if isinstance(code, Key) else plain(settings[key], 40)
                self.clashes[key] = f"'{name}' has two jobs, {first} and '{key}'; it does the first"
            else:
                jobs[locate(code)] = f"'{key}'"
                layouts[prefix][action] = code
        return list(layouts.values())
