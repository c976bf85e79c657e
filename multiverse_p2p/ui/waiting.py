"""A live window while slow work goes on: loading a world, compiling it, or calling a host."""

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, NamedTuple, Protocol, TypeVar

import pygame

from ..matches.facts.events import Announce, Compiling, Event, Progress
from ..matches.facts.view import Calling
from ..matches.setup.lobby import Cancelled
from ..system.compiling import watching_engines
from . import console, words
from .text import DARK, GOLD, GREY, SLATE, WHITE, scale_of, text
from .window import Window

Result = TypeVar("Result")
Work = Callable[[Announce, Callable[[], bool]], Result]  # it is told whether the player has stopped waiting
_HALF_WAY_FUNCTIONS = 30  # how many a launch will compile is not known, so the bar only ever nears its end
_FRAME_MS = 150  # drawing takes the interpreter from the compiler
_QUIET_S = 0.15  # work that is done sooner shows nothing


class Wait(Protocol):
    """`wait_for`, in a window that the caller need not know."""

    def __call__(self, work: Work[Result]) -> Result: ...


class _BuildingEngine(NamedTuple):
    share: float


class Job(Generic[Result]):
    """Its thread does not hold up the program's exit, since the compiler cannot be interrupted."""

    def __init__(self, work: Work[Result]) -> None:
        self.future: Future[Result] = Future()
        self.news: Compiling | Calling | Progress | _BuildingEngine | None = None
        self._cancelled = threading.Event()
        threading.Thread(target=self._run, args=(work,), name="waiting", daemon=True).start()

    def _announce(self, event: Event) -> None:
        console.announce(event)
        if isinstance(event, Compiling | Calling | Progress):
            self.news = event

    def _engine_built(self, share: float) -> None:
        self.news = _BuildingEngine(share)

    def _run(self, work: Work[Result]) -> None:
        try:
            with watching_engines(self._engine_built):
                self.future.set_result(work(self._announce, self._cancelled.is_set))
        except BaseException as error:
            self.future.set_exception(error)

    def cancel(self) -> None:
        """A match that opens after this is closed again."""
        self._cancelled.set()
        self.future.add_done_callback(_close_result)

    @property
    def share(self) -> float | None:
        if isinstance(self.news, Progress | _BuildingEngine):
            return self.news.share
        return 1 - 0.5 ** (self.news.functions / _HALF_WAY_FUNCTIONS) if isinstance(self.news, Compiling) else None


def _close_result(future: Future[Result]) -> None:
    with contextlib.suppress(Exception):
        getattr(future.result(), "close", lambda: None)()


def _draw_bar(screen: pygame.Surface, bar: pygame.Rect, share: float | None) -> None:
    """With no share, a piece of it goes to and fro."""
    pygame.draw.rect(screen, SLATE, bar, border_radius=bar.height // 2)
    lit = bar.copy()
    lit.width = max(bar.height, int(bar.width * (0.2 if share is None else share)))
    if share is None:
        lit.left += int((bar.width - lit.width) * abs(time.perf_counter() % 2 - 1))
    pygame.draw.rect(screen, GOLD, lit, border_radius=bar.height // 2)


def _draw(window: Window, job: Job[Result]) -> None:
    screen = window.screen
    headline = "Loading"
    detail = ""
    if isinstance(job.news, Compiling):
        headline = "Building the world"
        detail = "It is being compiled for this machine, on this first launch only."
    elif isinstance(job.news, _BuildingEngine):
        headline = "Preparing the GPU"
        detail = "TensorRT is building an engine for this card, which is kept for next time."
    elif isinstance(job.news, Calling):
        headline = "Calling the host"
        detail = words.calling_line(job.news)
    elif isinstance(job.news, Progress):
        headline = job.news.work
        detail = "Esc stops it."
    area = screen.get_rect()
    scale = scale_of(area)
    screen.fill(DARK)
    title = text(headline, scale // 10, WHITE, italic=True)
    screen.blit(title, title.get_rect(midbottom=(area.centerx, area.centery - scale // 20)))
    bar = pygame.Rect(0, 0, scale * 2 // 3, max(scale // 60, 2))
    bar.center = area.center
    _draw_bar(screen, bar, job.share)
    if detail:
        line = text(detail, scale // 26, GREY, max(area.width * 9 // 10, 50))
        screen.blit(line, line.get_rect(midtop=(area.centerx, area.centery + scale // 20)))
    window.flip()


def draw_beside_menu(window: Window, job: Job[Result]) -> None:
    """On a first launch: how far the compiler has come, and something to read meanwhile."""
    if not isinstance(job.news, Compiling):
        return
    screen = window.screen
    area = screen.get_rect()
    scale = scale_of(area)
    bar = pygame.Rect(0, 0, area.width * 2 // 5, max(scale // 90, 2))
    bar.center = area.width * 7 // 10, area.height * 2 // 5
    _draw_bar(screen, bar, job.share)
    title = text("Building the world,\non this first launch only", scale // 26, WHITE, bar.width)
    screen.blit(title, title.get_rect(midbottom=bar.move(0, -scale // 40).midtop))
    lines = [window.devices.describe(keyboard, 1) for keyboard in range(2)]
    if not window.settings["name"]:
        lines.append("Give your name under Settings")
    advice = text("\n\n".join(lines), scale // 28, GREY, bar.width)
    screen.blit(advice, advice.get_rect(midtop=bar.move(0, scale // 16).midbottom))


def _backs_out(event: pygame.Event) -> bool:
    if event.type == pygame.KEYDOWN:
        return event.key == pygame.K_ESCAPE
    return event.type == pygame.CONTROLLERBUTTONDOWN and event.button == pygame.CONTROLLER_BUTTON_B


def wait_for(window: Window, stop: threading.Event, work: Work[Result]) -> Result:
    """Raises what the work raises, or Cancelled if the player backs out."""
    job = Job(work)
    job.future.add_done_callback(lambda _: window.wake())
    window.set_in_menu(True)
    quiet_until = time.perf_counter() + _QUIET_S
    while not job.future.done():
        events = window.events(_FRAME_MS)
        if any(event.type == pygame.QUIT for event in events):
            stop.set()
        if stop.is_set() or any(map(_backs_out, events)):
            job.cancel()
            raise Cancelled
        if time.perf_counter() > quiet_until:
            _draw(window, job)
    return job.future.result()
