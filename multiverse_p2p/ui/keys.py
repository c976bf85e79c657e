"""Keys under any keyboard layout, and whether they type.

A key that drives is a place, SDL's scancode, since the hand must not move when the layout does. A shortcut is a letter,
SDL's keycode, since Ctrl+Z is wherever Z is.
"""

import os
from typing import NamedTuple

import pygame

from ..matches.setup.settings import PLACE

# What a US keyboard types, by scancode.
_US_KEYS = {
    **dict(enumerate("abcdefghijklmnopqrstuvwxyz1234567890", pygame.KSCAN_A)),
    **dict(enumerate("-=[]\\#;'`,./", pygame.KSCAN_MINUS)),
    pygame.KSCAN_NONUSBACKSLASH: "<",  # the key beside the left Shift, which it lacks
}
_US_PLACES = {letter: place for place, letter in _US_KEYS.items()}
_ALIASES = {"enter": "return", "esc": "escape", "shift": "left shift", "ctrl": "left ctrl", "alt": "left alt"}
_SCANCODES = 512
_LETTERS = range(ord("!"), 0x1800)  # the alphabets that keyboards have, up to Khmer


class Key(NamedTuple):
    code: int
    is_place: bool = False


def place(us_letter: str) -> Key:
    return Key(_US_PLACES[us_letter], is_place=True)


def parse_key(name: str) -> Key:
    """As the settings write one. Raises ValueError or KeyError."""
    if name.startswith(PLACE):
        return place(name.removeprefix(PLACE).strip())
    name = " ".join(name.replace("arrow", "").replace("_", " ").split()) or name
    return Key(pygame.key.key_code(_ALIASES.get(name, name)))


def _scancode(keycode: int) -> int:
    """In the present layout, or 0. pygame offers SDL's look-up only as the way in which this class is indexed."""
    return int(pygame.key.ScancodeWrapper(range(_SCANCODES))[keycode])  # type: ignore[arg-type]


def _scancode_of(event: pygame.Event) -> int:
    return getattr(event, "scancode", 0) or _scancode(event.key)


def located(key: Key) -> Key:
    """Its place in the present layout, if it has one. Two keys that are equal after this are one."""
    if key.is_place:
        return key
    scancode = _scancode(key.code)
    if not scancode and key.code in _LETTERS:
        scancode = _US_PLACES.get(chr(key.code), 0)
    return Key(scancode, is_place=True) if scancode else key


def latin_key(event: pygame.Event) -> int:
    """The keycode for shortcuts. A key that types no ASCII, as in Russian, counts as the US letter in its place."""
    if event.key in _LETTERS and not chr(event.key).isascii() and _scancode_of(event) in _US_KEYS:
        return ord(_US_KEYS[_scancode_of(event)])
    return event.key


def has_control(event: pygame.Event) -> bool:
    """Or Command. Windows reports AltGr, which types letters, as Ctrl and Alt."""
    return bool(event.mod & (pygame.KMOD_CTRL | pygame.KMOD_META)) and not event.mod & pygame.KMOD_ALT


def meanings(event: pygame.Event) -> tuple[Key, ...]:
    """The bindings that a press could match. The first that is bound takes it."""
    return Key(event.key), Key(latin_key(event)), Key(_scancode_of(event), is_place=True)


def is_press(event: pygame.Event, key: int, button: int) -> bool:
    """Of a shortcut's key, or of its button on a gamepad."""
    if event.type == pygame.KEYDOWN:
        return latin_key(event) == key
    return event.type == pygame.CONTROLLERBUTTONDOWN and event.button == button


def setting_for(event: pygame.Event) -> str:
    """How the settings name the key that was pressed. Empty if they cannot."""
    if (event.key in _LETTERS or not event.key) and _scancode_of(event) in _US_KEYS:
        return PLACE + _US_KEYS[_scancode_of(event)]
    return pygame.key.name(event.key, use_compat=False)


class Caps:
    """What is written on the keys, in the layout of the moment when this is made."""

    def __init__(self) -> None:
        scancode_of = pygame.key.ScancodeWrapper(range(_SCANCODES))  # type: ignore[arg-type]
        self._typed = {int(scancode_of[letter]): chr(letter) for letter in _LETTERS}

    def name(self, key: Key) -> str:
        if key.is_place:
            name = self._typed.get(key.code, _US_KEYS[key.code])
        else:
            name = pygame.key.name(key.code, use_compat=False)
        return name.upper() if len(name.upper()) == 1 else name


class _TextInput:
    """SDL begins with it on. While it is, an input method for Chinese, Japanese or Korean swallows the keys."""

    def __init__(self) -> None:
        self.on = False

    def reset(self) -> None:
        """Once the display is initialised."""
        os.environ.setdefault("SDL_IME_SHOW_UI", "1")  # Windows' own list of candidates
        self.on = False
        self.apply()

    def want(self, on: bool, area: pygame.Rect | None = None) -> None:
        """`area` is where the text will be, so that candidates are listed beside it."""
        if on != self.on and pygame.display.get_init():
            self.on = on
            self.apply()
            if on and area:
                pygame.key.set_text_input_rect(area)

    def apply(self) -> None:
        """Also whenever the window gains the focus, since SDL can tell an input method only of a window that has it."""
        if self.on:
            pygame.key.start_text_input()
        else:
            pygame.key.stop_text_input()


text_input = _TextInput()
