"""The window on a scaled display, and while it waits for slow work."""

import contextlib
import threading

import pygame
import pytest

from multiverse_p2p.matches.facts.events import Compiling
from multiverse_p2p.matches.setup.settings import Settings
from multiverse_p2p.system.compiling import engine_listener
from multiverse_p2p.ui.text import GOLD
from multiverse_p2p.ui.waiting import wait_for
from multiverse_p2p.ui.window import Window


@pytest.fixture
def window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with contextlib.closing(Window(1, Settings("volume = 0"))) as opened:
        yield opened


def test_on_a_scaled_display_the_mouse_is_in_the_screens_pixels(window, monkeypatch):
    monkeypatch.setattr(Window, "screen", pygame.Surface(1.5 * pygame.Vector2(window.screen.size)))
    pygame.event.post(pygame.Event(pygame.MOUSEMOTION, pos=(100, 40), rel=(-2, 4), buttons=(0, 0, 0)))
    (moved,) = (event for event in window.events(1) if event.type == pygame.MOUSEMOTION)
    assert (moved.pos, moved.rel) == ((150, 60), (-3, 6))


@pytest.mark.parametrize(
    ("platform", "desktop", "scaling", "sizes"),
    [
        ("win32", (1920, 1080), 1.5, [(1280, 480), (840, 630)]),
        ("win32", (1366, 768), 1.25, [(1093, 410), (699, 524)]),
        ("darwin", (1440, 900), 2, [(1280, 480), (896, 672)]),
    ],
)
def test_the_window_fits_a_scaled_desktop(window, monkeypatch, platform, desktop, scaling, sizes):
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        patch.setattr(pygame.display, "get_desktop_sizes", lambda: [desktop])
        patch.setattr(Window, "_pixels_per_point", scaling)
        for views, size in zip((2, 1), sizes, strict=True):
            window.fit(views)
            assert window.screen.size == size


@pytest.mark.parametrize("stage", ["compiler", "engine"])
def test_the_bar_grows_while_the_work_goes_on(window, monkeypatch, stage):
    lengths = []
    drawn = threading.Condition()

    def flip():
        row = window.screen.height // 2
        with drawn:
            lengths.append(sum(window.screen.get_at((x, row))[:3] == GOLD for x in range(window.screen.width)))
            drawn.notify()

    def length_after(tell, news):
        tell(news)
        with drawn:
            seen = len(lengths)
            assert drawn.wait_for(lambda: len(lengths) >= seen + 2, 60)  # the first may have begun before the news
            return lengths[-1]

    def work(announce, _):
        if stage == "engine":
            return [length_after(engine_listener(), share) for share in (0.1, 0.9)]
        return [length_after(announce, Compiling(functions)) for functions in (5, 150)]

    monkeypatch.setattr(window, "flip", flip)
    early, late = wait_for(window, threading.Event(), work)
    assert 0 < 5 * early < late
