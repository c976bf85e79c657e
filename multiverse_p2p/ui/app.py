"""The program with a window: the menu, and one match after another."""

import contextlib
import threading
import time
from functools import partial
from pathlib import Path

import pygame

from lockstep import LockstepError

from ..drivers.bots import make_bot
from ..matches.lobby import Cancelled
from ..matches.opening import open_match, warm_world
from ..matches.plan import Plan
from ..matches.report import Report
from ..matches.settings import Settings, offer_template
from ..matches.view import View
from ..system.errors import BackendError, MultiverseError
from ..system.fixed import TICK_RATE
from ..worlds.bundle import GAME_WORLD
from ..worlds.world import MAX_LAPS
from . import hud, words
from .devices import Human
from .front_page import FrontPage
from .pictures import Pictures
from .stage import Stage
from .waiting import wait_for
from .window import Window


class _Backdrop:
    """Two bots race behind the menu."""

    def __init__(self, window: Window, stop: threading.Event) -> None:
        settings = window.settings
        try:
            world = wait_for(window, stop, lambda announce, _: warm_world(GAME_WORLD, "cpu", announce))
        except BackendError:
            world = warm_world(GAME_WORLD, "numpy")
        self._world = world
        self._state = world.start(seed=1, laps=MAX_LAPS)
        self._bots = [make_bot(world, seat) for seat in range(self._state.seats)]
        self.pictures = Pictures(world, settings["picture"])
        world.compile_in_background(picture=True)
        self.pictures.load_in_background()

    def draw(self, screen: pygame.Surface) -> None:
        began = time.perf_counter()
        self._state = self._world.step(self._state, [bot(self._state) for bot in self._bots])
        hud.draw(screen, self.pictures, View(self._world, self._state, seats=(1,)), figures=False)
        self.pictures.took(time.perf_counter() - began, began)


def _play(window: Window, plan: Plan, report: Report, stop: threading.Event) -> Path | None:
    """Returns a replay that was dropped on the window, if that is what ended the match."""
    vars(report).update(vars(Report()))  # the report is of the last match alone
    match = wait_for(window, stop, partial(open_match, plan, report, partial(Human, window.devices)))
    with contextlib.closing(match):
        match.world.compile_in_background(picture=True)
        stage = Stage(window, match, plan, stop)
        stage.run()
    return stage.dropped


def _choose(window: Window, page: FrontPage, backdrop: _Backdrop, stop: threading.Event) -> Plan | None:
    window.fit(1)
    window.devices.in_menu = True
    pygame.key.set_repeat(300, 40)
    due = 0.0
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
    plan = page.plan
    page.plan = None
    return plan


def _menu(window: Window, page: FrontPage, report: Report, stop: threading.Event) -> None:
    """Here a failure is shown and is not the end."""
    backdrop = _Backdrop(window, stop)
    with contextlib.closing(backdrop.pictures):
        while not stop.is_set() and (plan := _choose(window, page, backdrop, stop)):
            try:
                if dropped := _play(window, plan, report, stop):
                    page.watch(dropped)
            except Cancelled:
                pass
            except (MultiverseError, LockstepError) as error:
                page.menu.problem = words.sentence(str(error))
            report.error = None


def run_window(plan: Plan, settings: Settings, report: Report, stop: threading.Event) -> None:
    views = 2 if plan.mode in ("local", "watch") else 1
    with contextlib.closing(Window(views, settings)) as window:
        offer_template()
        if plan.mode == "menu":
            _menu(window, FrontPage(plan), report, stop)
        elif dropped := _play(window, plan, report, stop):
            page = FrontPage(Plan(backend=plan.backend, bot=plan.bot, name=plan.name, other_names=plan.other_names))
            page.watch(dropped)
            _menu(window, page, report, stop)
