"""Paints a race in a thread of its own, several times a tick where the display and the machine allow."""

import math
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from ..backends.programs import usable_cores
from ..matches.facts.view import View, is_moving, is_racing
from ..system.fixed import TICK_RATE
from .pictures import Painted, Pictures, subject_of

_LONGEST_TICK_S = 0.5
_SAMPLES = 15
_SPARING_S = 60  # with one frame a tick, after this machine has held the race back


def frames_in_a_tick(tick_s: float, frame_s: float, display_rate: int, cores: int) -> int:
    """On one core, most of a tick is left to the match."""
    affordable = tick_s * (0.8 if cores > 1 else 0.4) / frame_s
    return max(1, min(int(tick_s * display_rate + 0.35), int(affordable)))


class Easel:
    """The window offers it each view, and shows whatever is newest. A tick's first frame is already part way to it."""

    def __init__(self, pictures: Pictures, display_rate: int, tell: Callable[[], None]) -> None:
        """`tell` is called, in the easel's thread, when there is a new picture."""
        self.frames_wanted = 1  # in a tick, on a machine that had the time
        self._pictures = pictures
        self._display_rate = display_rate
        self._cores = usable_cores()
        self._tell = tell
        self._glide = pictures.painter.glide()
        self._ghosts_glide = pictures.painter.glide()
        self._changed = threading.Condition()  # it guards the next four
        self._offered: View | None = None
        self._newest: Painted | None = None
        self._subject: object = None  # of the view that is being painted, or was last
        self._closed = False
        self._error: BaseException | None = None
        self._ticked_at = 0.0
        self._sparing_until = -math.inf
        self._ticks_s = deque([1 / TICK_RATE], _SAMPLES)
        self._frames_s = deque([1 / TICK_RATE], _SAMPLES)
        self._thread = threading.Thread(target=self._run, name="easel", daemon=True)

    def offer(self, view: View | None) -> Painted | None:
        """Returns the newest picture. None puts the easel to rest. It raises what the painter has raised."""
        if self._error:
            raise self._error
        with self._changed:
            before = self._offered
            self._offered = view
            if view is None:
                self._newest = self._subject = None
                return None
            if before and view.state.tick != before.state.tick:
                now = time.perf_counter()
                self._ticks_s.append(min(now - self._ticked_at, _LONGEST_TICK_S))
                self._ticked_at = now
            if self._thread.ident is None:
                self._thread.start()
            if self._has_work():
                self._changed.notify()
            elif self._newest and view != before and self._newest.subject == self._subject:
                self._newest = self._labelled(self._newest, view)
            return self._newest

    def took(self, painting_s: float, showing_s: float) -> float:
        """Returns what the frame cost. With a second core, one frame is painted while the last is shown."""
        frame_s = max(painting_s, showing_s) if self._cores > 1 else painting_s + showing_s
        with self._changed:
            self._frames_s.append(frame_s)
        return frame_s

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._thread.ident is not None and self._pictures.world.abilities.exact:  # any other may take minutes
            self._thread.join()

    def _subject_of(self, view: View) -> object:
        return subject_of(view), self._pictures.quality, is_moving(view)

    def _has_work(self) -> bool:
        return self._closed or (self._offered is not None and self._subject_of(self._offered) != self._subject)

    @staticmethod
    def _labelled(painted: Painted, view: View) -> Painted:
        """With the figures and messages of a later view of the same tick."""
        return painted._replace(view=replace(view, state=painted.view.state, ghost=painted.view.ghost))

    def _run(self) -> None:
        try:
            while True:
                with self._changed:
                    self._changed.wait_for(self._has_work)
                    view = self._offered
                    if self._closed or view is None:
                        return
                    subject = self._subject = self._subject_of(view)
                    tick_s = statistics.median(self._ticks_s)
                    frame_s = statistics.median(self._frames_s)
                self._paint_tick(view, subject, tick_s, frame_s)
        except BaseException as error:
            self._error = error
            self._tell()

    def _paint_tick(self, view: View, subject: object, tick_s: float, frame_s: float) -> None:
        began = time.perf_counter()
        if view.pace and view.pace.slow_here:
            self._sparing_until = began + _SPARING_S
        frames = (
            frames_in_a_tick(tick_s, frame_s, self._display_rate, self._cores) if began > self._sparing_until else 1
        )
        glide, ghosts_glide = self._glide, self._ghosts_glide
        if glide and ghosts_glide:
            self.frames_wanted = min(frames_in_a_tick(tick_s, 1e-9, self._display_rate, self._cores), 2)
            glide.aim(view.state, view.seats if is_racing(view) else ())
            if view.ghost:
                ghosts_glide.aim(view.ghost.state, ())
        if not (glide and ghosts_glide and is_moving(view) and (frames > 1 or glide.is_needed)):
            self._paint(view, subject)
            return
        for frame in range(1, frames + 1):
            share = frame / frames
            ghost = view.ghost and view.ghost._replace(state=ghosts_glide.at(share))
            self._paint(replace(view, state=glide.at(share), ghost=ghost), subject)
            with self._changed:
                wait_s = began + share * tick_s - time.perf_counter() if frame < frames else 0
                if self._changed.wait_for(lambda: self._has_work() or self._offered is None, wait_s):
                    return

    def _paint(self, view: View, subject: object) -> None:
        painted = self._pictures.paint(view)._replace(subject=subject)
        with self._changed:
            latest = self._offered
            if latest is None or self._subject is None:
                return
            self._newest = self._labelled(painted, latest) if self._subject_of(latest) == subject else painted
        self._tell()
