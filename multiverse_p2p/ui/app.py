"""The program with a window: the menu, the editor, and one match after another."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pygame

from lockstep import LockstepError

from ..matches.facts.choices import Choices
from ..matches.facts.events import Announce
from ..matches.facts.report import MatchReport
from ..matches.facts.travel import WorldOffer, WorldOffered
from ..matches.loops.match import MatchLoop
from ..matches.opening import open_match
from ..matches.saved.ghost import NONE
from ..matches.setup.lobby import Cancelled
from ..matches.setup.plan import Plan
from ..matches.setup.settings import Settings, offer_template
from ..system.errors import BackendError, MultiverseError, UserCodeError
from ..system.fixed import TICK_RATE
from ..tracks.importing import READERS
from ..worlds.bundle import GAME_WORLD
from ..worlds.packs import is_pack
from .backdrop import Backdrop, Venue
from .devices import Human
from .editor.page import EditorPage, Wish
from .pages.choices import with_track
from .pages.front import FrontPage, SoloPage
from .pages.home import Edit, Home, Quit
from .pages.menu import Pages
from .pages.offer import OfferPage
from .pages.pack import show_pack
from .stage import Stage
from .text import DARK
from .waiting import Job, draw_beside_menu, wait_for
from .window import Window
from .worlds import Worlds

_TEST_DRIVE_LAPS = 99
_AWAKE_S = 6  # after the player last did anything; the race behind the menu then comes to rest
_SLOWING_S = 1.5
_RESTING_MS = 250  # between frames


def _venue_of(home: Home) -> Venue:
    """A world whose bots cannot drive, or that may take seconds a frame, is not shown behind the menu."""
    suits = home.abilities.cars and home.abilities.exact
    return Venue(home.world, home.choices.track) if suits else Venue(GAME_WORLD)


class App:
    def __init__(self, window: Window, report: MatchReport, stop: threading.Event) -> None:
        self._window = window
        self._report = report
        self._stop = stop
        self._worlds = Worlds()
        self._wait = partial(wait_for, window, stop)
        self._stirred_at = 0.0

    def play(self, plan: Plan) -> Path | None:
        """Returns a file that was dropped on the window, or a replay that was asked for, if that ended the match."""
        report = self._report
        vars(report).update(vars(MatchReport()))  # the report is of the last match alone
        match = self._open(plan)
        try:
            match.world.compile_in_background(picture=True)
            stage = Stage(self._window, match, plan, self._stop)
            stage.run()
        except BaseException:
            match.abandon()
            raise
        match.close()
        return stage.dropped

    def _open(self, plan: Plan) -> MatchLoop:
        make_human = partial(Human, self._window.devices)
        try:
            return self._wait(partial(open_match, plan, self._report, make_human, load=self._worlds.load))
        except WorldOffered as offered:
            if not self._accepts(offered.offer):
                raise Cancelled from None
            return self._open(replace(plan, accepted=offered.offer))

    def _accepts(self, offer: WorldOffer) -> bool:
        pages = Pages()
        pages.open(page := OfferPage(pages, offer))
        for events in self._frames():
            for event in events:
                pages.handle(event)
            if pages.top is None:
                break
            self._window.screen.fill(DARK)
            pages.draw(self._window.screen)
        return page.accepted

    @property
    def _liveliness(self) -> float:
        """1 while the player is about, falling to 0."""
        return max(0, min((self._stirred_at + _AWAKE_S - time.perf_counter()) / _SLOWING_S, 1))

    def _frames(self, calm: Callable[[], bool] = lambda: False) -> Iterator[list[pygame.Event]]:
        """Each frame's events, at the tick rate unless nothing is going on, or `calm` says so. The caller draws."""
        window = self._window
        window.fit(1)
        window.set_in_menu(True)
        due = self._stirred_at = time.perf_counter()
        while not self._stop.is_set():
            events = window.events(_RESTING_MS if calm() or not self._liveliness else 1)
            while (now := time.perf_counter()) < due:
                events += window.events(round((due - now) * 1000))
            due = max(due + 1 / TICK_RATE, now)
            if any(map(window.is_input, events)):
                self._stirred_at = now
            if any(event.type == pygame.QUIT for event in events):
                self._stop.set()
            yield events
            window.flip()

    def _edit(self, home: Home, wish: Edit) -> None:
        window = self._window
        with contextlib.closing(
            EditorPage(window.screen.size, partial(self._worlds.load, GAME_WORLD), wish.track)
        ) as page:
            if wish.dropped:
                page.handle(pygame.Event(pygame.DROPFILE, file=str(wish.dropped)))
            while self._run_editor(page) is Wish.TEST_DRIVE:
                choices = Choices(laps=_TEST_DRIVE_LAPS, track=page.draft.track)
                with contextlib.suppress(Cancelled):
                    self.play(home.plan("trial", world=GAME_WORLD, choices=choices, ghost=NONE, test_drive=True))
                page.wish = None
        if page.wish is Wish.RACE:
            if not home.abilities.tracks:
                home.set_world(GAME_WORLD)
            home.choose(with_track(home.choices, page.draft.track))
            home.pages.clear()
            home.pages.open(FrontPage(home))
            home.pages.open(SoloPage(home))

    def _run_editor(self, page: EditorPage) -> Wish | None:
        before = time.perf_counter()
        for events in self._frames():
            for event in events:
                page.handle(event)
            if page.wish:
                break
            now = time.perf_counter()
            page.update(now - before)
            before = now
            page.draw(self._window.screen)
        return page.wish

    @staticmethod
    def _take_file(home: Home, path: Path) -> None:
        if path.suffix.lower() in READERS:
            home.wish = Edit(dropped=path)
        elif is_pack(path):
            show_pack(home, path)
        else:
            home.watch(path)

    def _choose(self, home: Home, making: Job[Backdrop]) -> None:
        """Until there is a wish."""
        window = self._window
        home.pages.refresh()
        for events in self._frames(calm=lambda: not making.future.done()):  # drawing would hold up the compiler
            for event in events:
                if event.type == pygame.DROPFILE:
                    self._take_file(home, Path(event.file))
                elif home.wish is None:
                    home.pages.handle(event)
            if home.wish:
                return
            if making.future.done():
                backdrop = making.future.result()
                backdrop.follow(_venue_of(home), window.settings["picture"])
                backdrop.draw(window.screen, home.choices.conditions, self._liveliness)
            else:
                window.screen.fill(DARK)
                if isinstance(home.pages.top, FrontPage):
                    draw_beside_menu(window, making)
                self._stirred_at = time.perf_counter()
            home.pages.draw(window.screen)

    @contextlib.contextmanager
    def _backdrop(self, world: str) -> Iterator[Job[Backdrop]]:
        """The menu does not wait for it."""

        def made(backend: str, announce: Announce) -> Backdrop:
            load = partial(self._worlds.load, backend=backend)
            return Backdrop(world, load(world, announce=announce), load, self._window.settings["picture"])

        def make(announce: Announce, _: object) -> Backdrop:
            try:
                return made("cpu", announce)
            except BackendError:
                return made("numpy", announce)

        making = Job(make)
        making.future.add_done_callback(lambda _: self._window.wake())
        try:
            yield making
        finally:
            making.cancel()

    def menu(self, base: Plan, dropped: Path | None = None) -> None:
        """Here a failure is shown, and is not the end."""
        home = Home(self._window, self._worlds, self._wait, base)
        with self._backdrop(_venue_of(home).world) as making:
            home.pages.open(FrontPage(home))
            while not (self._stop.is_set() or isinstance(home.wish, Quit)):
                wish = dropped or home.wish
                home.wish = dropped = None
                try:
                    if isinstance(wish, Path):
                        self._take_file(home, wish)
                    elif isinstance(wish, Plan):
                        dropped = self.play(wish)
                    elif isinstance(wish, Edit):
                        self._edit(home, wish)
                    else:
                        self._choose(home, making)
                except Cancelled:
                    pass
                except (MultiverseError, LockstepError) as error:
                    if making.future.done() and error is making.future.exception():
                        raise  # there is no menu without its world
                    home.pages.tell(error)
                    if isinstance(error, UserCodeError):
                        print(error.traceback, end="", file=sys.stderr)
                self._report.error = None


def run_window(
    plan: Plan, settings: Settings, report: MatchReport, stop: threading.Event, opened: Path | None = None
) -> None:
    """`opened` is a file for the menu to take, as if it had been dropped."""
    views = plan.choices.people if plan.mode == "local" else 1
    with contextlib.closing(Window(views, settings)) as window:
        offer_template()
        for clash in window.devices.clashes(views):
            print(f"multiverse-p2p: in your settings, {clash}", file=sys.stderr)
        app = App(window, report, stop)
        if plan.mode == "menu":
            app.menu(plan, opened)
        elif dropped := app.play(plan):
            app.menu(Plan(backend=plan.backend, choices=Choices(bot=plan.choices.bot), no_heir=plan.no_heir), dropped)
