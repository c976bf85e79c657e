"""A match in the window.

The match runs in a thread of its own, since the event loop blocks while a window is dragged on Windows.
"""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pygame

from ..matches.match import Command, Match
from ..matches.plan import Plan
from ..system.fixed import TICK_RATE
from . import hud
from .menu import Item, Menu
from .pictures import Pictures
from .window import Window

Orders = dict[int, tuple[Command, float]]
_SKIP_TICKS = 5 * TICK_RATE
_KEYS: Orders = {pygame.K_p: (Command.PAUSE, 0), pygame.K_TAB: (Command.SWITCH_SEAT, 0)}
_REPLAY_KEYS: Orders = {
    pygame.K_SPACE: (Command.PAUSE, 0),
    pygame.K_LEFT: (Command.SKIP, -_SKIP_TICKS), pygame.K_RIGHT: (Command.SKIP, _SKIP_TICKS),
    pygame.K_COMMA: (Command.STEP, -1), pygame.K_PERIOD: (Command.STEP, 1),
    pygame.K_UP: (Command.SPEED, 1), pygame.K_DOWN: (Command.SPEED, -1),
    pygame.K_HOME: (Command.SEEK, 0), pygame.K_END: (Command.SEEK, 1),
}  # fmt: skip
_REPLAY_BUTTONS: Orders = {
    pygame.CONTROLLER_BUTTON_A: _REPLAY_KEYS[pygame.K_SPACE], pygame.CONTROLLER_BUTTON_Y: _KEYS[pygame.K_TAB],
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: _REPLAY_KEYS[pygame.K_LEFT],
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: _REPLAY_KEYS[pygame.K_RIGHT],
    pygame.CONTROLLER_BUTTON_DPAD_UP: _REPLAY_KEYS[pygame.K_UP],
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: _REPLAY_KEYS[pygame.K_DOWN],
    pygame.CONTROLLER_BUTTON_LEFTSHOULDER: _REPLAY_KEYS[pygame.K_COMMA],
    pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: _REPLAY_KEYS[pygame.K_PERIOD],
}  # fmt: skip
_REPLAY_HINT = "Space: pause    Left, Right: seek    , and . step\nUp, Down: speed    Tab: view"
_RESULTS_S = 3  # how long an unattended window shows them
_NOTE_S, _NOTICE_S = 4, 12


class Stage:
    def __init__(self, window: Window, match: Match, plan: Plan, stop: threading.Event) -> None:
        self._window, self._match, self._plan, self._stop = window, match, plan, stop
        self._pictures = Pictures(match.race.world, window.settings["picture"])
        self._leaving, self._show_network = threading.Event(), False
        self._menu: Menu | None = None
        self._note, self._note_until, self._notice = "", 0.0, ""
        self._frames, self._first_frame_at, self._last_frame_at, self._drawn_tick = 0, 0.0, 0.0, 0
        self.dropped: Path | None = None  # a replay to play next

    def _play(self) -> None:
        plan, match, done_at = self._plan, self._match, float("inf")
        attended = plan.driver == "human" and not plan.ticks
        while not (self._stop.is_set() or self._leaving.is_set()) and time.perf_counter() - done_at < _RESULTS_S:
            if match.pump():
                pygame.event.post(pygame.Event(self._window.new_view))
            done_at = min(done_at, time.perf_counter()) if match.done and not attended else float("inf")

    def run(self) -> None:
        """Show the match until the player leaves or, if nobody attends it, until it is done."""
        window, redraws = self._window, (self._window.new_view, pygame.NOEVENT, pygame.WINDOWEXPOSED)
        window.fit(len(self._match.seats))
        self._set_menu(None)
        self._draw()
        self._pictures.load_in_background(for_ghost=bool(self._plan.ghost))
        with ThreadPoolExecutor(1, "match") as pool:
            playing = pool.submit(self._play)
            try:
                while not playing.done():
                    events = window.events(100)
                    for event in events:
                        self._handle(event)
                    if self._menu or any(event.type in redraws for event in events):
                        self._draw()
            finally:
                self._leaving.set()
                self._pictures.close()
                window.speakers.follow(None)
            report, seconds = self._match.report, self._last_frame_at - self._first_frame_at
            report.frames_per_s = round((self._frames - 1) / seconds, 2) if seconds else None
            report.picture = self._pictures.quality.name.lower()
            playing.result()

    def _set_menu(self, menu: Menu | None) -> None:
        self._menu, self._window.devices.in_menu = menu, menu is not None
        self._match.tell(Command.MENU, menu is not None)
        pygame.key.set_repeat(*(300, 60) if menu or self._plan.mode == "replay" else (0, 0))

    def _open_menu(self) -> None:
        view, online = self._match.view, self._plan.mode in ("host", "join")

        def order(command: Command) -> None:
            self._set_menu(None)
            self._match.tell(command)

        items = [Item("Back" if view.results else "Go on", lambda: self._set_menu(None))]
        if online and view.racing:
            items.append(Item("Ask for a pause, or end one", lambda: order(Command.PAUSE)))
        elif self._plan.mode != "watch" and (view.results or not online):
            items.append(Item("Rematch" if online else "Start again", lambda: order(Command.REMATCH)))
        items.append(Item("Full screen", self._window.switch_full_screen))
        items.append(
            Item("Give up the race" if online and view.racing and view.state.standings else "Leave", self._leaving.set)
        )
        note = (
            "The race goes on behind this menu." if view.racing and self._plan.mode in ("host", "join", "watch") else ""
        )
        self._set_menu(Menu("Menu", items, lambda: self._set_menu(None), note))

    def _say(self, note: str, seconds: float = _NOTE_S) -> None:
        self._note, self._note_until = note, time.perf_counter() + seconds

    def _invitation(self) -> str:
        """The line for the guest, while the host shows it."""
        return next((line for line in self._match.view.lines if " --join " in line), "")

    def _handle(self, event: pygame.Event) -> None:
        match, view = self._match, self._match.view
        key = event.key if event.type == pygame.KEYDOWN else None
        button = event.button if event.type == pygame.CONTROLLERBUTTONDOWN else None
        if event.type == pygame.QUIT:
            self._stop.set()
        elif event.type == pygame.DROPFILE and view.racing:
            self._say("Leave this race first, then drop the replay")
        elif event.type == pygame.DROPFILE:
            self.dropped = Path(event.file)
            self._leaving.set()
        elif self._menu:
            self._menu.handle(event)
        elif key == pygame.K_ESCAPE or button == pygame.CONTROLLER_BUTTON_START:
            self._open_menu()
        elif key == pygame.K_F2 or button == pygame.CONTROLLER_BUTTON_BACK:
            self._pictures.show_inner ^= True
        elif key == pygame.K_c and event.mod & (pygame.KMOD_CTRL | pygame.KMOD_META) and (line := self._invitation()):
            with contextlib.suppress(pygame.error):
                pygame.scrap.put_text(line)
                self._say("Copied")
        elif key == pygame.K_F3:
            self._show_network ^= True
        elif view.playback:
            self._work_replay(
                event, (_KEYS | _REPLAY_KEYS).get(key or -1) or _REPLAY_BUTTONS.get(-1 if button is None else button)
            )
        elif key in (pygame.K_RETURN, pygame.K_KP_ENTER) and view.results:
            match.tell(Command.REMATCH)
        elif key in _KEYS and not self._window.devices.drives(event):
            match.tell(*_KEYS[key])

    def _work_replay(self, event: pygame.Event, order: tuple[Command, float] | None) -> None:
        clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        if clicked or (event.type == pygame.MOUSEMOTION and event.buttons[0]):
            bar = hud.seek_bar(hud.picture_area(self._window.screen, len(self._match.view.seats)))
            if bar.inflate(0, 8 * bar.height).collidepoint(event.pos):
                order = Command.SEEK, (event.pos[0] - bar.left) / bar.width
        if order:
            self._match.tell(*order)

    def _hint(self) -> str:
        view, names = (
            self._match.view,
            [[pygame.key.name(key).title() for key in keys] for keys in self._window.devices.layouts],
        )
        if view.playback:
            return _REPLAY_HINT * (not view.playback.speed or view.state.tick < view.playback.first + 4 * TICK_RATE)
        if self._invitation():
            return "Ctrl+C copies the first line    Esc: menu"
        if view.state.tick or self._plan.mode == "watch":
            return ""
        first, second = (
            f"{' '.join((go, left, stop, right))}, {respawn} respawns" for go, stop, left, right, respawn in names
        )
        if self._plan.mode == "local":
            return f"{view.names[0]}: {first}        {view.names[1]}: {second}"
        return f"{first}\n{second}\nEsc: menu    F2: the model's raw frames"

    def _draw(self) -> None:
        view, screen, pictures, began = self._match.view, self._window.screen, self._pictures, time.perf_counter()
        if view.notice != self._notice:
            self._notice = view.notice
            self._say(view.notice, _NOTICE_S)
        notes = [self._hint(), self._note * (began < self._note_until)]
        notes += ["Preparing the sharp picture, on this first launch only"] * pictures.waiting_for_compiler
        notes += [view.notice] * (self._show_network and began >= self._note_until)
        notes += [f"{view.network}    picture {pictures.quality.name.lower()}".strip()] * self._show_network
        hud.draw(screen, pictures, view, *notes, words=self._menu is None)
        if self._menu:
            self._menu.draw(screen)
        pygame.display.flip()
        self._window.speakers.follow(view)
        if view.state.tick != self._drawn_tick:
            self._drawn_tick, self._last_frame_at = view.state.tick, time.perf_counter()
            self._frames, self._first_frame_at = self._frames + 1, self._first_frame_at or self._last_frame_at
            if view.playback is None or (view.moving and view.playback.speed <= 1):  # winding takes the whole core
                pictures.took(self._last_frame_at - began, began)
