"""The program with a window: the menu, and one match after another."""

import contextlib
import threading
import time
from functools import partial
from pathlib import Path

import pygame

from lockstep import LockstepError

from ..drivers.bots import Bot
from ..matches.match import Report
from ..matches.plan import Plan, open_match
from ..matches.settings import Settings, offer_template
from ..matches.view import View
from ..system.errors import BackendError, MultiverseError
from ..system.fixed import SEATS, TICK_RATE
from ..worlds.bundle import DEFAULT_WORLD
from ..worlds.loading import open_world
from ..worlds.world import MAX_LAPS
from . import hud
from .devices import Human
from .front_page import FrontPage
from .pictures import Pictures
from .stage import Stage
from .text import GOLD, panel
from .window import Window


class _Backdrop:
    """Two bots race behind the menu."""

    def __init__(self, settings: Settings) -> None:
        try:
            world = open_world(DEFAULT_WORLD, "cpu", patient=False)  # trying the GPUs would hold up the menu
        except BackendError:
            world = open_world(DEFAULT_WORLD, "numpy", patient=False)
        assert world.track
        self._bots, self._state = [Bot(world.track, seat) for seat in range(SEATS)], world.start(1, MAX_LAPS)
        self.pictures = Pictures(world, settings["picture"])
        world.compile_in_background(picture=True)
        self.pictures.load_in_background()

    def draw(self, screen: pygame.Surface) -> None:
        began, self._state = (
            time.perf_counter(),
            self.pictures.world.step(self._state, [bot(self._state) for bot in self._bots]),
        )
        hud.draw(screen, self.pictures, View(self._state, (1,)), figures=False)
        self.pictures.took(time.perf_counter() - began, began)


def _play(window: Window, plan: Plan, report: Report, stop: threading.Event) -> Path | None:
    """Returns a replay that was dropped on the window, if that is what ended the match."""
    window.screen.fill((0, 0, 0))
    panel(window.screen, window.screen.get_rect(), [("Loading", 0.08, GOLD)], "center")
    pygame.display.flip()
    vars(report).update(vars(Report()))
    with contextlib.closing(open_match(plan, report, partial(Human, window.devices))) as match:
        match.race.world.compile_in_background(picture=True)
        stage = Stage(window, match, plan, stop)
        stage.run()
    return stage.dropped


def _choose(window: Window, page: FrontPage, backdrop: _Backdrop, stop: threading.Event) -> Plan | None:
    window.fit(1)
    window.devices.in_menu, due = True, 0.0
    pygame.key.set_repeat(300, 40)
    while not (page.plan or page.quit or stop.is_set()):
        for event in window.events(round((due - time.perf_counter()) * 1000)):
            if event.type == pygame.QUIT:
                stop.set()
            elif event.type == pygame.DROPFILE:
                page.watch(Path(event.file))
            else:
                page.menu.handle(event)
        if (now := time.perf_counter()) >= due:
            due = max(due + 1 / TICK_RATE, now)
            backdrop.draw(window.screen)
            page.menu.draw(window.screen)
            pygame.display.flip()
    plan, page.plan = page.plan, None
    return plan


def _menu(window: Window, page: FrontPage, report: Report, stop: threading.Event) -> None:
    """Here a failure is shown and is not the end."""
    backdrop = _Backdrop(window.settings)
    with contextlib.closing(backdrop.pictures):
        while not stop.is_set() and (plan := _choose(window, page, backdrop, stop)):
            try:
                if dropped := _play(window, plan, report, stop):
                    page.watch(dropped)
            except (MultiverseError, LockstepError) as error:
                page.menu.problem = str(error)[:1].upper() + str(error)[1:]
            report.error = None


def run_window(plan: Plan, settings: Settings, report: Report, stop: threading.Event) -> None:
    with contextlib.closing(Window(2 if plan.mode in ("local", "watch") else 1, settings)) as window:
        offer_template()
        dropped = None if plan.mode == "menu" else _play(window, plan, report, stop)
        if plan.mode == "menu" or dropped:
            common = Plan(backend=plan.backend, bot=plan.bot, name=plan.name, second_name=plan.second_name)
            page = FrontPage(common if dropped else plan)
            if dropped:
                page.watch(dropped)
            _menu(window, page, report, stop)
