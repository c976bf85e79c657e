"""A window with no screen, its pages worked with a gamepad, and matches that are pumped by hand."""

import contextlib
import threading

import pygame
import pytest

from multiverse_p2p import Controls
from multiverse_p2p.matches.facts.events import unheard
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.loops import offline
from multiverse_p2p.matches.opening import open_match
from multiverse_p2p.matches.setup.plan import plan_of
from multiverse_p2p.matches.setup.settings import Settings
from multiverse_p2p.ui.pages import racing
from multiverse_p2p.ui.pages.front import FrontPage
from multiverse_p2p.ui.pages.home import Home
from multiverse_p2p.ui.stage import Stage
from multiverse_p2p.ui.window import Window
from multiverse_p2p.ui.worlds import Worlds


@pytest.fixture
def window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(offline.Metronome, "wait", lambda self: None)
    monkeypatch.setattr(racing, "_DEAF_S", 0)
    with contextlib.closing(Window(1, Settings("volume = 0"))) as opened:
        yield opened


class Pad:
    def __init__(self, pages, handle=None):
        self.pages = pages
        self.handle = handle or pages.handle

    def press(self, *names):
        for name in names:
            button = getattr(pygame, f"CONTROLLER_BUTTON_{name}")
            for kind in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
                self.handle(pygame.Event(kind, instance_id=0, button=button))
        self.pages.draw(pygame.Surface((200, 150)))

    def on(self, label, *names):
        """Goes down to an item, and presses these or A."""
        labels = [item.label for item in self.pages.top.items()]
        assert label in labels
        self.press(*["DPAD_DOWN"] * ((labels.index(label) - labels.index(self.pages.top.chosen.label)) % len(labels)))
        self.press(*names or ["A"])


def home_of(window, **flags):
    home = Home(window, Worlds(), lambda work: work(unheard, lambda: False), plan_of(**flags))
    home.pages.open(FrontPage(home))
    return home, Pad(home.pages)


def key(code):
    return pygame.Event(pygame.KEYDOWN, key=code, mod=0)


def staged(window, ring, **flags):
    plan = plan_of(**{"world": "ring", "laps": 1} | flags)
    match = open_match(
        plan, MatchReport(), lambda seat: lambda state: Controls(10 - 3 * (seat or 0)), load=lambda *_: ring
    )
    stage = Stage(window, match, plan, threading.Event())
    return match, stage, Pad(stage._pages, stage._handle)


def until(condition, *players):
    for _ in range(3000):
        for match, stage, _ in players:
            match.pump()
            stage._follow(match.view)
        if condition():
            return
    raise AssertionError("it never came about")
