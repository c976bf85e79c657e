"""A match in the window.

The match runs in a thread of its own, since the event loop blocks while a window is dragged on Windows.
"""

import contextlib
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pygame

from ..matches.match import Command, Match
from ..matches.plan import Plan
from ..matches.room import Invitation
from ..matches.view import Pace, View
from ..system.fixed import TICK_RATE
from . import hud, words
from .devices import Bindings
from .menu import Item, Menu, is_shortcut
from .pictures import Pictures
from .window import Window


class Order(NamedTuple):
    command: Command
    amount: float = 0


_SKIP_TICKS = 5 * TICK_RATE
_KEYS = {pygame.K_p: Order(Command.PAUSE), pygame.K_TAB: Order(Command.SWITCH_SEAT)}
_REPLAY_KEYS = {
    **_KEYS,
    pygame.K_SPACE: Order(Command.PAUSE),
    pygame.K_LEFT: Order(Command.SKIP, -_SKIP_TICKS),
    pygame.K_RIGHT: Order(Command.SKIP, _SKIP_TICKS),
    pygame.K_COMMA: Order(Command.STEP, -1),
    pygame.K_PERIOD: Order(Command.STEP, 1),
    pygame.K_UP: Order(Command.SPEED, 1),
    pygame.K_DOWN: Order(Command.SPEED, -1),
    pygame.K_HOME: Order(Command.SEEK, 0),
    pygame.K_END: Order(Command.SEEK, 1),
}
_REPLAY_BUTTONS = {
    pygame.CONTROLLER_BUTTON_A: _REPLAY_KEYS[pygame.K_SPACE],
    pygame.CONTROLLER_BUTTON_Y: _REPLAY_KEYS[pygame.K_TAB],
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: _REPLAY_KEYS[pygame.K_LEFT],
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: _REPLAY_KEYS[pygame.K_RIGHT],
    pygame.CONTROLLER_BUTTON_DPAD_UP: _REPLAY_KEYS[pygame.K_UP],
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: _REPLAY_KEYS[pygame.K_DOWN],
    pygame.CONTROLLER_BUTTON_LEFTSHOULDER: _REPLAY_KEYS[pygame.K_COMMA],
    pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: _REPLAY_KEYS[pygame.K_PERIOD],
}
_REPLAY_HINT = "Space: pause    Left, Right: seek    , and . step\nUp, Down: speed    Tab: view"
_REPLAY_HINT_TICKS = 4 * TICK_RATE
_RESULTS_S = 3  # how long an unattended window shows them
_NOTE_S = 4
_PACE_NOTE_S = 12


def _keys_hint(keys: Bindings) -> str:
    def name(key: int) -> str:
        return pygame.key.name(key).title()

    driving = " ".join(map(name, (keys.throttle, keys.left, keys.brake, keys.right)))
    return f"{driving}, {name(keys.respawn)} respawns"


class _FrameCounter:
    """Counts the frames that show a new tick."""

    def __init__(self) -> None:
        self.tick = 0
        self._frames = 0
        self._first_at = 0.0
        self._last_at = 0.0

    def count(self, tick: int, now: float) -> None:
        if self._frames == 0:
            self._first_at = now
        self.tick = tick
        self._frames += 1
        self._last_at = now

    @property
    def frames_per_s(self) -> float | None:
        seconds = self._last_at - self._first_at
        return round((self._frames - 1) / seconds, 2) if seconds else None


class Stage:
    def __init__(self, window: Window, match: Match, plan: Plan, stop: threading.Event) -> None:
        self.dropped: Path | None = None  # a replay to play next
        self._window = window
        self._match = match
        self._plan = plan
        self._stop = stop  # the whole program
        self._leaving = threading.Event()  # this match
        self._pictures = Pictures(match.world, window.settings["picture"])
        self._counter = _FrameCounter()
        self._menu: Menu | None = None
        self._show_network = False
        self._note = ""
        self._note_until = 0.0
        self._pace_noted: Pace | None = None

    def _pump_match(self) -> None:
        attended = self._plan.attended
        leave_at = math.inf
        while not (self._stop.is_set() or self._leaving.is_set()) and time.perf_counter() < leave_at:
            if self._match.pump():
                pygame.event.post(pygame.Event(self._window.new_view))
            if attended or not self._match.done:
                leave_at = math.inf
            elif leave_at == math.inf:
                leave_at = time.perf_counter() + _RESULTS_S

    def run(self) -> None:
        """Show the match until the player leaves or, if nobody attends it, until it is done."""
        window = self._window
        redraws = window.new_view, pygame.NOEVENT, pygame.WINDOWEXPOSED
        window.fit(len(self._match.seats))
        self._close_menu()
        self._draw()
        self._pictures.load_in_background(for_ghost=bool(self._plan.ghost))
        with ThreadPoolExecutor(1, "match") as pool:
            pumping = pool.submit(self._pump_match)
            try:
                while not pumping.done():
                    events = window.events(wait_ms=100)
                    for event in events:
                        self._handle(event)
                    if self._menu or any(event.type in redraws for event in events):
                        self._draw()
            finally:
                self._leaving.set()
                self._pictures.close()
                window.speakers.silence()
            self._match.report.frames_per_s = self._counter.frames_per_s
            self._match.report.picture = self._pictures.quality.name.lower()
            pumping.result()

    def _set_menu(self, menu: Menu | None) -> None:
        self._menu = menu
        self._window.devices.in_menu = menu is not None
        self._match.tell(Command.MENU, menu is not None)
        if menu or self._plan.mode == "replay":
            pygame.key.set_repeat(300, 60)
        else:
            pygame.key.set_repeat(0, 0)

    def _close_menu(self) -> None:
        self._set_menu(None)

    def _close_menu_and_tell(self, command: Command) -> None:
        self._close_menu()
        self._match.tell(command)

    def _open_menu(self) -> None:
        view = self._match.view
        playing_online = self._plan.mode in ("host", "join")
        watching = self._plan.mode == "watch"
        items = [Item("Back" if view.results else "Go on", self._close_menu)]
        if playing_online and view.racing:
            items.append(Item("Ask for a pause, or end one", partial(self._close_menu_and_tell, Command.PAUSE)))
        elif playing_online and view.results:
            items.append(Item("Rematch", partial(self._close_menu_and_tell, Command.REMATCH)))
        elif not (playing_online or watching):
            items.append(Item("Start again", partial(self._close_menu_and_tell, Command.REMATCH)))
        items.append(Item("Full screen", self._window.switch_full_screen))
        forfeits = playing_online and view.racing and view.world.abilities.cars
        items.append(Item("Give up the race" if forfeits else "Leave", self._leaving.set))
        note = "The race goes on behind this menu." if view.racing and (playing_online or watching) else ""
        self._set_menu(Menu("Menu", items, self._close_menu, note))

    def _show_note(self, note: str, seconds: float = _NOTE_S) -> None:
        self._note = note
        self._note_until = time.perf_counter() + seconds

    def _copy(self, invitation: Invitation) -> None:
        with contextlib.suppress(pygame.error):
            pygame.scrap.put_text(words.join_lines(invitation)[0])
            self._show_note("Copied")

    def _handle(self, event: pygame.Event) -> None:
        view = self._match.view
        key = event.key if event.type == pygame.KEYDOWN else None
        button = event.button if event.type == pygame.CONTROLLERBUTTONDOWN else None
        if event.type == pygame.QUIT:
            self._stop.set()
        elif event.type == pygame.DROPFILE and view.racing:
            self._show_note("Leave this race first, then drop the replay")
        elif event.type == pygame.DROPFILE:
            self.dropped = Path(event.file)
            self._leaving.set()
        elif self._menu:
            self._menu.handle(event)
        elif key == pygame.K_ESCAPE or button == pygame.CONTROLLER_BUTTON_START:
            self._open_menu()
        elif key == pygame.K_F2 or button == pygame.CONTROLLER_BUTTON_BACK:
            self._pictures.show_inner = not self._pictures.show_inner
        elif view.invitation and is_shortcut(event, pygame.K_c):
            self._copy(view.invitation)
        elif key == pygame.K_F3:
            self._show_network = not self._show_network
        elif view.playback:
            if order := self._replay_order(event, view):
                self._match.tell(*order)
        elif key in (pygame.K_RETURN, pygame.K_KP_ENTER) and view.results:
            self._match.tell(Command.REMATCH)
        elif key in _KEYS and not self._window.devices.drives(event):
            self._match.tell(*_KEYS[key])

    def _replay_order(self, event: pygame.Event, view: View) -> Order | None:
        if event.type == pygame.KEYDOWN:
            return _REPLAY_KEYS.get(event.key)
        if event.type == pygame.CONTROLLERBUTTONDOWN:
            return _REPLAY_BUTTONS.get(event.button)
        clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        dragged = event.type == pygame.MOUSEMOTION and event.buttons[0]
        if clicked or dragged:
            bar = hud.seek_bar(hud.picture_area(self._window.screen, view))
            if bar.inflate(0, 8 * bar.height).collidepoint(event.pos):
                return Order(Command.SEEK, (event.pos[0] - bar.left) / bar.width)
        return None

    def _hint(self, view: View) -> str:
        if view.playback:
            just_begun = view.state.tick < view.playback.first + _REPLAY_HINT_TICKS
            return _REPLAY_HINT if just_begun or view.playback.speed == 0 else ""
        if view.invitation:
            return "Ctrl+C copies the first line    Esc: menu"
        if view.state.tick or self._plan.mode == "watch":
            return ""
        first, second = map(_keys_hint, self._window.devices.layouts)
        if self._plan.mode == "local":
            return f"{view.names[0]}: {first}        {view.names[1]}: {second}"
        return f"{first}\n{second}\nEsc: menu    F2: the model's raw frames"

    def _notes(self, view: View) -> list[str]:
        pace_notice = words.pace_notice(view.pace) if view.pace else ""
        if view.pace != self._pace_noted:
            self._pace_noted = view.pace
            self._show_note(pace_notice, _PACE_NOTE_S)
        note_is_up = time.perf_counter() < self._note_until
        notes = [self._hint(view)]
        if note_is_up:
            notes.append(self._note)
        if self._pictures.waiting_for_compiler:
            notes.append("Preparing the sharp picture, on this first launch only")
        if self._show_network:
            if not note_is_up:
                notes.append(pace_notice)
            network = f"{words.network_line(view.network)}    " if view.network else ""
            notes.append(f"{network}picture {self._pictures.quality.name.lower()}")
        return notes

    def _draw(self) -> None:
        began = time.perf_counter()
        view = self._match.view
        screen = self._window.screen
        hud.draw(screen, self._pictures, view, *self._notes(view), messages=self._menu is None)
        if self._menu:
            self._menu.draw(screen)
        pygame.display.flip()
        self._window.speakers.play(view)
        if view.state.tick == self._counter.tick:
            return
        now = time.perf_counter()
        self._counter.count(view.state.tick, now)
        winding = view.playback is not None and (not view.moving or view.playback.speed > 1)
        if not winding:  # which takes the whole core
            self._pictures.took(now - began, began)
