"""Keys under other layouts than the US one, and when they type."""

import contextlib
import os
import shutil
import subprocess
import sys

import numpy as np
import pygame
import pytest
from processes import ROOT

from multiverse_p2p import Controls
from multiverse_p2p.matches.setup.settings import Settings, read_settings
from multiverse_p2p.ui.devices import Human
from multiverse_p2p.ui.pages.menu import Pages
from multiverse_p2p.ui.pages.moves import is_shortcut
from multiverse_p2p.ui.pages.settings import BindingsPage, SettingsPage
from multiverse_p2p.ui.window import Window
from multiverse_p2p.worlds.imported.signals import to_actions
from multiverse_p2p.worlds.imported.world import ImportedWorld

# What the keys at the US keyboard's W, A, S, D, Z and V type.
LAYOUTS = {"us": "wasdzv", "french": "zqsdwv", "russian": "цфывям", "dvorak": ",aoe;k"}


@pytest.fixture
def open_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with contextlib.ExitStack() as stack:
        yield lambda lines="": stack.enter_context(contextlib.closing(Window(1, Settings(f"volume = 0\n{lines}"))))


def press(layout, at, kind=pygame.KEYDOWN, mod=0):
    typed = LAYOUTS[layout][LAYOUTS["us"].index(at)]
    return pygame.Event(kind, key=ord(typed), scancode=getattr(pygame, f"KSCAN_{at.upper()}"), mod=mod)


def controls(window, *events):
    for event in events:
        window.devices.handle(event)
    return Human(window.devices, None)(None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_keys_at_w_and_a_drive_and_let_go_after_a_change_of_layout(open_window, layout):
    window = open_window()
    assert controls(window, press(layout, "w"), press(layout, "a")) == Controls(10, 0, -1)
    assert controls(window, press("russian", "w", pygame.KEYUP), press("us", "a", pygame.KEYUP)) == Controls()
    assert controls(window, press(layout, "z")) == Controls()


@pytest.mark.parametrize(
    ("layout", "lines", "at", "wanted"),
    [
        ("french", "throttle = z\nleft = q", "w", Controls(10)),
        ("french", "throttle = z\nleft = q", "z", Controls()),
        ("french", "brake = w", "z", Controls(0, 10)),
        ("french", "brake = z", "w", Controls(0, 10)),
        ("russian", "brake = ц", "w", Controls(0, 10)),
        ("russian", "brake = v", "v", Controls(0, 10)),
        ("dvorak", "brake = ;  # mine", "z", Controls(0, 10)),
    ],
)
def test_a_letter_in_the_settings_is_still_the_key_that_types_it(open_window, layout, lines, at, wanted):
    assert controls(open_window(lines), press(layout, at)) == wanted


def test_the_settings_page_saves_a_place(open_window):
    window = open_window()
    pages = Pages()
    pages.open(BindingsPage(pages, window, "", "Keys"))
    for event in (pygame.Event(pygame.KEYDOWN, key=pygame.K_RETURN, mod=0), press("russian", "z")):
        pages.handle(event)
    window.set_in_menu(False)
    assert read_settings()["throttle"] == "place z" and controls(window, press("french", "z")) == Controls(10)


def test_a_shortcut_follows_its_letter_unless_the_layout_has_none(open_window):
    open_window()
    for layout, at in (("us", "z"), ("french", "w"), ("russian", "z")):
        assert [one for one in "wz" if is_shortcut(press(layout, one, mod=pygame.KMOD_LCTRL), pygame.K_z)] == [at]
    assert not is_shortcut(press("us", "z", mod=pygame.KMOD_LCTRL | pygame.KMOD_RALT), pygame.K_z), "AltGr"


def test_keys_type_only_in_a_field_so_an_input_method_cannot_take_them_in_a_race(open_window, monkeypatch):
    calls = []
    monkeypatch.setattr(pygame.key, "start_text_input", lambda: calls.append("on"))
    monkeypatch.setattr(pygame.key, "stop_text_input", lambda: calls.append("off"))
    window = open_window()
    window.devices.handle(pygame.Event(pygame.WINDOWFOCUSGAINED))
    assert calls == ["off", "off"]
    pages = Pages()
    pages.open(SettingsPage(pages, window))
    for key in (pygame.K_DOWN, pygame.K_UP, pygame.K_ESCAPE):
        pages.draw(window.screen)
        pages.handle(pygame.Event(pygame.KEYDOWN, key=key, mod=0))
    pages.draw(window.screen)
    assert calls[2:] == ["on", "off", "on", "off"]


def test_in_multiverses_world_the_keys_steer_at_its_own_two_levels(open_window):
    window = open_window()
    window.devices.key_steering = ImportedWorld.abilities.key_steering
    for at, level in (("a", 3), ("d", 8)):
        steer = controls(window, press("us", at)).steer
        assert to_actions(np.array([[0, 0, steer, 0]] * 2))[22:33].argmax() == level
        controls(window, press("us", at, pygame.KEYUP))


_REAL_KEYS = """
import subprocess
from multiverse_p2p.matches.setup.settings import Settings
from multiverse_p2p.ui.devices import Devices, Human
from multiverse_p2p.ui.window import Window
import pygame

window = Window(1, Settings("volume = 0"))
for layout in ("fr", "ru"):
    subprocess.run(["setxkbmap", layout], check=True)
    subprocess.run("xdotool mousemove 450 350 key 25 38 Escape".split(), check=True)  # 25 and 38 are the places W and A
    while not any(event.type == pygame.KEYUP and event.key == pygame.K_ESCAPE for event in window.events(100)):
        pass
    devices = window.devices
    print(layout, sorted(devices.read(0).actions), devices.describe(0, 1))
    print(Devices(Settings("respawn = q")).describe(0, 1))
"""


@pytest.mark.skipif(not all(map(shutil.which, ("Xvfb", "xdotool", "setxkbmap"))), reason="needs Xvfb and xdotool")
def test_real_french_and_russian_keyboards_drive_and_are_named():
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "900x700x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        env = os.environ | {"DISPLAY": f":{int(server.stdout.readline())}", "SDL_VIDEODRIVER": "x11", "PYTHONUTF8": "1"}
        try:
            out = subprocess.check_output([sys.executable, "-c", _REAL_KEYS], cwd=ROOT, env=env, timeout=60)
        finally:
            server.terminate()
    assert out.decode().splitlines()[-4:-1] == [
        "fr ['left', 'throttle'] Z Q S D to drive, R if stuck",
        "Z A S D to drive, Q if stuck",  # a released file that has taken the place of a default
        "ru ['left', 'throttle'] Ц Ф Ы В to drive, К if stuck",  # noqa: RUF001
    ]
