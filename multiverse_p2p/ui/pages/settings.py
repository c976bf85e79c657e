"""Names, sound, picture and controls. Each change holds at once, and is saved."""

from functools import partial

import pygame

from lockstep import plain

from ...matches.facts.names import SEAT_NAMES
from ...matches.setup.settings import ACTIONS, KEYBOARDS, NAMES, PICTURES, UNBOUND, settings_path
from .. import boards, words
from ..bindings import ANY_DEVICE, BUTTON_NAMES, FIXED_BUTTONS, FIXED_KEYS, PAD, WHEEL, Lever
from ..keys import Key, located, parse_key, setting_for
from ..text import DIM, GREEN, RED, SEAT_COLOURS
from ..window import Window
from .items import Button, Field, Item, Slider, choice, switch
from .menu import Page, Pages
from .moves import Move

MOST_NAME_LETTERS = 16
_LEVER_TRAVEL = 0.5  # an axis that moves this far is the one that is meant
_BUTTON_WORDS = {"dp": "d-pad ", "left": "left ", "right": "right "}


def name_field(window: Window, seat: int, label: str) -> Field:
    key = NAMES[seat]
    return Field(
        label,
        window.settings[key],
        lambda name: window.change({key: name}),
        placeholder=SEAT_NAMES[seat],
        limit=MOST_NAME_LETTERS,
    )


def _button_words(button: int) -> str:
    name = BUTTON_NAMES.split()[button]
    start = next((start for start in _BUTTON_WORDS if name.startswith(start)), None)
    return (name.replace(start, _BUTTON_WORDS[start], 1) if start else name).capitalize()


def _draw_devices(column: boards.Column, window: Window) -> None:
    devices = window.devices
    lines = [boards.Line(GREEN, name, f"gamepad {slot + 1}") for slot, name in sorted(devices.pad_names().items())]
    for wheel in devices.wheels.values():
        bound = wheel not in devices.unbound_wheels()
        lines.append(boards.Line(GREEN if bound else RED, wheel.name, "wheel" if bound else "not bound yet"))
    column.heading("Devices")
    column.lines([boards.Line(GREEN, "Keyboard"), *lines])
    if window.settings.notice:
        column.note(words.sentence(plain(window.settings.notice, 400)), RED)
    if devices.layouts.clashes:
        column.heading("Keys with two jobs")
    for clash in devices.layouts.clashes.values():
        column.note(clash, RED)


class BindingsPage(Page):
    """For one keyboard layout, the gamepads, or a wheel."""

    subtitle = "Choose an action, then press what should do it"

    def __init__(self, pages: Pages, window: Window, prefix: str, title: str) -> None:
        super().__init__(pages)
        self.title = title
        self._window = window
        self._prefix = prefix
        self._waiting: str | None = None  # the action
        self._rests: dict[tuple[int, int], float] = {}  # of each wheel's axes

    def _bound(self, action: str) -> str:
        layouts = self._window.devices.layouts
        if action == self._waiting:
            return "Move or press it" if self._prefix == WHEEL else "Press it"
        if self._prefix == WHEEL:
            return str(layouts.wheel[action]._replace(device=ANY_DEVICE)) if action in layouts.wheel else UNBOUND
        if self._prefix == PAD:
            return _button_words(layouts.pad[action]) if action in layouts.pad else UNBOUND
        keys = layouts.keyboards[KEYBOARDS.index(self._prefix)]
        return layouts.caps.name(keys[action]) if action in keys else UNBOUND

    def _device_of(self, action: str) -> str:
        lever = self._window.devices.layouts.wheel.get(action)
        return f"On {plain(lever.device)}" if self._prefix == WHEEL and lever and lever.device else ""

    def _wait_for(self, action: str) -> None:
        self._waiting = action
        self._rests = {
            (instance, axis): wheel.joystick.get_axis(axis)
            for instance, wheel in self._window.devices.wheels.items()
            for axis in range(wheel.joystick.get_numaxes())
        }
        self.news = "Esc or Start leaves it as it is"
        self._window.devices.in_menu = True
        pygame.key.set_repeat(0, 0)  # or the key that chose it would be taken for the answer

    def _stop_waiting(self) -> None:
        self._waiting = None
        self.news = ""
        self._window.set_in_menu(True)

    def _reset(self) -> None:
        self._window.change({self._prefix + action: None for action in ACTIONS})

    def items(self) -> list[Item]:
        items: list[Item] = [
            Button(action.title(), partial(self._wait_for, action), self._bound(action), hint=self._device_of(action))
            for action in ACTIONS
        ]
        return [*items, Button("Back to the defaults", self._reset), Button("Back", self.back)]

    def _holder(self, code: int | Key) -> str | None:
        """The setting that has this button or key."""
        layouts = self._window.devices.layouts
        if not isinstance(code, Key):
            return next((PAD + job for job, held in layouts.pad.items() if held == code), None)
        sets = zip(KEYBOARDS, layouts.keyboards, strict=True)
        holders = {located(held): prefix + job for prefix, keys in sets for job, held in keys.items()}
        return holders.get(located(code))

    def _shown(self, value: str) -> str:
        if self._prefix in KEYBOARDS and value != UNBOUND:
            return self._window.devices.layouts.caps.name(parse_key(value))
        return value

    def _bind(self, value: str, holder: str | None = None) -> None:
        """Whatever had it gets our old one."""
        key = f"{self._prefix}{self._waiting}"
        changes: dict[str, str | None] = {key: value}
        self._stop_waiting()
        if holder and holder != key:
            lost_its_key = key in self._window.devices.layouts.clashes
            old = UNBOUND if lost_its_key else self._window.settings[key]
            changes[holder] = old
            self.news = words.sentence(f"{self._shown(value)} was '{holder}', which is now {self._shown(old)}")
        self._window.change(changes)

    def _take_lever(self, event: pygame.Event) -> None:
        device = self._window.devices.wheels[event.instance_id].name
        if event.type == pygame.JOYBUTTONDOWN:
            self._bind(str(Lever("button", event.button, device=device)))
            return
        rest = self._rests.get((event.instance_id, event.axis), 0)
        if abs(event.value - rest) > _LEVER_TRAVEL:
            self._bind(str(Lever("axis", event.axis, round(rest), 1 if event.value > rest else -1, device)))

    def handle(self, event: pygame.Event, move: Move | None) -> None:
        key = event.key if event.type == pygame.KEYDOWN else None
        button = event.button if event.type == pygame.CONTROLLERBUTTONDOWN else None
        lever = event.type in (pygame.JOYAXISMOTION, pygame.JOYBUTTONDOWN)
        if self._waiting is None:
            super().handle(event, move)
            return
        self.pages.moves.let_go()
        if key in FIXED_KEYS or button in FIXED_BUTTONS:
            self._stop_waiting()
        elif self._prefix in KEYBOARDS and key is not None and (name := setting_for(event).lower()):
            self._bind(name, self._holder(parse_key(name)))
        elif self._prefix == PAD and button is not None and button < len(BUTTON_NAMES.split()):
            self._bind(BUTTON_NAMES.split()[button], self._holder(button))
        elif self._prefix == WHEEL and lever and event.instance_id in self._window.devices.wheels:
            self._take_lever(event)

    def draw_side(self, column: boards.Column) -> None:
        _draw_devices(column, self._window)
        if self._prefix == PAD:
            column.note("The triggers and the left stick always drive too.", DIM)
        if self._prefix == WHEEL:
            column.note("For any device that is not listed as a gamepad.", DIM)


class PlayersPage(Page):
    title = "Players"
    subtitle = "On a split screen"

    def __init__(self, pages: Pages, window: Window) -> None:
        super().__init__(pages)
        self._window = window

    def _swap(self, seat: int) -> None:
        settings = self._window.settings
        self._window.change({NAMES[seat]: settings[NAMES[seat + 1]], NAMES[seat + 1]: settings[NAMES[seat]]})

    def _open_keys(self, seat: int) -> None:
        self.pages.open(BindingsPage(self.pages, self._window, KEYBOARDS[seat], f"{SEAT_NAMES[seat]}'s keys"))

    def items(self) -> list[Item]:
        seats = range(len(SEAT_NAMES))
        return [
            *(name_field(self._window, seat, SEAT_NAMES[seat]) for seat in seats),
            *(
                Button(f"Swap {SEAT_NAMES[seat]} and {SEAT_NAMES[seat + 1]}", partial(self._swap, seat))
                for seat in seats[:-1]
            ),
            *(Button(f"{SEAT_NAMES[seat]}'s keys", partial(self._open_keys, seat)) for seat in seats),
            Button("Back", self.back),
        ]

    def draw_side(self, column: boards.Column) -> None:
        draw_players(column, self._window, len(SEAT_NAMES))
        _draw_devices(column, self._window)


def draw_players(column: boards.Column, window: Window, players: int) -> None:
    devices = window.devices
    lines = []
    for seat in range(players):
        name = window.settings.names[seat] or SEAT_NAMES[seat]
        lines.append(boards.Line(SEAT_COLOURS[seat], name, devices.describe(seat, players)))
    column.lines(lines)


class SettingsPage(Page):
    title = "Settings"

    def __init__(self, pages: Pages, window: Window) -> None:
        super().__init__(pages)
        self.subtitle = f"Saved in {plain(settings_path())}"
        self._window = window

    def _slider(self, key: str, label: str, levels: range, hint: str = "") -> Slider:
        window = self._window
        return Slider(label, window.settings[key], levels, lambda level: window.change({key: str(level)}), hint=hint)

    def _bindings(self, label: str, prefix: str) -> Button:
        return Button(label, lambda: self.pages.open(BindingsPage(self.pages, self._window, prefix, label)))

    def items(self) -> list[Item]:
        window = self._window
        picture_hint = "Auto drops from sharp to plain when the machine falls behind"
        return [
            name_field(window, 0, "Your name"),
            self._slider("volume", "Volume", range(0, 101, 5)),
            choice(
                "Picture",
                window.settings["picture"],
                PICTURES,
                lambda to: window.change({"picture": to}),
                hint=picture_hint,
            ),
            switch(
                "Take rooms over",
                window.settings["heir"],
                lambda on: window.change({"heir": "yes" if on else "no"}),
                "If a room's host goes, you may be the next. It opens a port",
            ),
            switch("Full screen", window.full_screen, lambda on: window.change({"full screen": "yes" if on else "no"})),
            self._bindings("Keys", KEYBOARDS[0]),
            self._bindings("Second keys", KEYBOARDS[1]),
            self._bindings("Gamepad", PAD),
            self._slider("rumble", "Rumble", range(0, 101, 10), "A gamepad's, for bumps, kerbs, grass and slides"),
            self._bindings("Wheel", WHEEL),
            self._slider("dead zone", "Dead zone", range(0, 81, 2), "Percent of a stick's or a trigger's travel"),
            self._slider(
                "steering ticks", "Key steering", range(1, 31), "Ticks that a held key takes to reach full lock"
            ),
            Button("Split screen players", lambda: self.pages.open(PlayersPage(self.pages, window))),
            Button("Back", self.back),
        ]

    def draw_side(self, column: boards.Column) -> None:
        _draw_devices(column, self._window)
