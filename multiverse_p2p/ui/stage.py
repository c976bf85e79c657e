"""A match in the window.

The match runs in a thread of its own, since the event loop blocks while a window is dragged on Windows.
"""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import pygame

from lockstep import plain

from ..matches.facts.view import (
    CourseView,
    Pace,
    RaceView,
    ResultsView,
    View,
    WaitingView,
    is_moving,
    is_racing,
    playback_of,
)
from ..matches.loops.match import Command, MatchLoop
from ..matches.loops.offline import OfflineMatch
from ..matches.loops.online import OnlineMatch
from ..matches.loops.trial import TrialMatch
from ..matches.setup.plan import Plan
from ..system.fixed import TICK_RATE
from . import feed, hud, inside, words
from .clips import Marker
from .director import LOOK_BACK_KEYS, Director, finished_seats
from .easel import Easel
from .keys import Key, is_press, meanings, place
from .pages.choices import sky_items
from .pages.items import Choice
from .pages.menu import Pages
from .pages.racing import MenuPage, Remote, ResultsPage
from .pages.room import RoomPage
from .pages.speaking import SpeakingPage, is_speaking, opens_the_line
from .pictures import Painted, Pictures
from .rumble import Rumble
from .window import Window


class Order(NamedTuple):
    command: Command
    amount: float = 0


_SKIP_TICKS = 5 * TICK_RATE
_STEP_BACK = place(",")
_STEP_ON = place(".")
_KEYS = {
    Key(pygame.K_p): Order(Command.PAUSE),
    place("p"): Order(Command.PAUSE),  # Dvorak and Colemak have their P where respawn is
    Key(pygame.K_TAB): Order(Command.SWITCH_SEAT),
}
_REPLAY_KEYS = {
    **_KEYS,
    Key(pygame.K_SPACE): Order(Command.PAUSE),
    Key(pygame.K_LEFT): Order(Command.SKIP, -_SKIP_TICKS),
    Key(pygame.K_RIGHT): Order(Command.SKIP, _SKIP_TICKS),
    _STEP_BACK: Order(Command.STEP, -1),
    _STEP_ON: Order(Command.STEP, 1),
    Key(pygame.K_UP): Order(Command.SPEED, 1),
    Key(pygame.K_DOWN): Order(Command.SPEED, -1),
    Key(pygame.K_HOME): Order(Command.SEEK, 0),
    Key(pygame.K_END): Order(Command.SEEK, 1),
}
_REPLAY_BUTTONS = {
    pygame.CONTROLLER_BUTTON_A: _REPLAY_KEYS[Key(pygame.K_SPACE)],
    pygame.CONTROLLER_BUTTON_Y: _REPLAY_KEYS[Key(pygame.K_TAB)],
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: _REPLAY_KEYS[Key(pygame.K_LEFT)],
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: _REPLAY_KEYS[Key(pygame.K_RIGHT)],
    pygame.CONTROLLER_BUTTON_DPAD_UP: _REPLAY_KEYS[Key(pygame.K_UP)],
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: _REPLAY_KEYS[Key(pygame.K_DOWN)],
    pygame.CONTROLLER_BUTTON_LEFTSHOULDER: _REPLAY_KEYS[_STEP_BACK],
    pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: _REPLAY_KEYS[_STEP_ON],
}
# Each turns one of `sky_items` on.
_SKY_KEYS = {pygame.K_F5: 0, pygame.K_F6: 1}
_SKY_BUTTONS = {pygame.CONTROLLER_BUTTON_LEFTSHOULDER: 0, pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: 1}
_RESTART_KEYS = (pygame.K_RETURN, pygame.K_KP_ENTER, pygame.K_DELETE)
_WATCHING_HINT_S = 8
_REPLAY_HINT = "Space: pause    Left, Right: seek    {} and {} step\nUp, Down: speed    {}    M: mark a clip"
_REPLAY_HINT_TICKS = 4 * TICK_RATE
_REDRAW_S = 0.25  # with nothing new, for what goes by the clock
_RESULTS_S = 3  # how long an unattended window shows them
_NOTE_S = 4
_PACE_NOTE_S = 12


def _order_for(event: pygame.Event, orders: dict[Key, Order]) -> Order | None:
    return next((orders[key] for key in meanings(event) if key in orders), None)


class _Phase(Enum):
    ROOM = auto()
    RACE = auto()
    RESULTS = auto()


def _phase_of(view: View) -> _Phase:
    if view.room and isinstance(view, WaitingView):
        return _Phase.ROOM
    return _Phase.RESULTS if isinstance(view, ResultsView) and not view.playback else _Phase.RACE


class _FrameCounter:
    """Counts the frames in which the cars have moved on."""

    def __init__(self) -> None:
        self.tick = 0
        self._frames = 0
        self._first_at = 0.0
        self._last_at = 0.0

    def count(self, tick: int, now: float) -> None:
        if self._frames == 0:
            self._first_at = now
        elif tick < self.tick:  # a new race: the wait for it is no slowness
            self._first_at += now - self._last_at
            self._frames -= 1
        self.tick = tick
        self._frames += 1
        self._last_at = now

    @property
    def frames_per_s(self) -> float | None:
        seconds = self._last_at - self._first_at
        return round((self._frames - 1) / seconds, 2) if seconds else None


class _Drawn(NamedTuple):
    view: View | None = None
    at: float = -math.inf


class Stage:
    def __init__(self, window: Window, match: MatchLoop, plan: Plan, stop: threading.Event) -> None:
        self.dropped: Path | None = None  # a replay to play next
        self._window = window
        self._match = match
        self._plan = plan
        self._stop = stop  # the whole program
        self._leaving = threading.Event()  # this match
        self._pictures = Pictures(match.world, window.settings["picture"])
        self._easel = Easel(self._pictures, window.display_rate, window.wake)
        self._drawn = _Drawn()
        self._director = Director(window.devices)
        self._rumble = Rumble(window.devices)
        self._marker = Marker(plan.replay) if plan.replay else None
        self._counter = _FrameCounter()
        self._pages = Pages()
        self._remote = Remote(self._pages, window, match, plan, self._leaving.set, self._watch)
        self._phase: _Phase | None = None
        self._phase_began = 0.0
        self._covers: tuple[bool, bool] | None = None  # whether a page is open, and whether that is the typing line
        self._show_network = False
        self._note = ""
        self._note_until = 0.0
        self._pace_noted: Pace | None = None
        window.devices.key_steering = match.world.abilities.key_steering

    def _pump_match(self) -> None:
        leave_at = math.inf
        while not (self._stop.is_set() or self._leaving.is_set()) and time.perf_counter() < leave_at:
            if self._match.pump():
                self._window.wake()
            if self._plan.attended or not self._match.done:
                leave_at = math.inf
            elif leave_at == math.inf:
                leave_at = time.perf_counter() + _RESULTS_S

    def run(self) -> None:
        """Show the match until the player leaves or, if nobody attends it, until it is done."""
        window = self._window
        if isinstance(self._match, OnlineMatch):
            self._match.pump()  # until then its view does not say that it is waiting
        self._draw()
        self._pictures.load_in_background(for_ghost=bool(self._plan.ghost))
        with ThreadPoolExecutor(1, "match") as pool:
            pumping = pool.submit(self._pump_match)
            try:
                while not pumping.done():
                    events = window.events(wait_ms=100)
                    for event in events:
                        self._handle(event)
                    if (self._pages.top and any(map(window.is_input, events))) or self._has_news():
                        self._draw()
            finally:
                self._leaving.set()
                self._easel.close()
                self._pictures.close()
                window.speakers.silence()
            self._match.report.frames_per_s = self._counter.frames_per_s
            self._match.report.picture = self._pictures.quality.name.lower()
            pumping.result()

    def _watch(self, replay: Path) -> None:
        self.dropped = replay
        self._leaving.set()

    def _follow(self, view: View) -> None:
        """Opens the page that this part of the match has, and tells the match whether one is open."""
        phase = _phase_of(view)
        if phase is not self._phase:
            self._phase = phase
            self._phase_began = time.perf_counter()
            line = self._pages.top
            self._pages.clear()
            if phase is _Phase.RESULTS and isinstance(view, ResultsView):
                self._pages.open(ResultsPage(self._remote, view))
            elif phase is _Phase.ROOM and isinstance(self._match, OnlineMatch):
                self._pages.open(RoomPage(self._pages, self._window, self._match, self._leaving.set, first=True))
            elif not isinstance(view, WaitingView):
                self._window.fit(len(view.seats))
                self._window.devices.players = len(view.seats)
            if isinstance(line, SpeakingPage):
                self._pages.open(line)
        in_menu = self._pages.top is not None
        typing = is_speaking(self._pages)
        if (in_menu, typing) != self._covers:
            self._covers = in_menu, typing
            self._pages.moves.let_go()
            self._window.set_in_menu(in_menu, repeat_keys=self._plan.mode == "replay")
            self._match.tell(Command.MENU, in_menu and not typing and phase is _Phase.RACE)
            self._match.tell(Command.TYPING, typing)

    def _show_note(self, note: str, seconds: float = _NOTE_S) -> None:
        self._note = note
        self._note_until = time.perf_counter() + seconds

    def _handle(self, event: pygame.Event) -> None:
        view = self._match.view
        self._follow(view)
        if event.type == pygame.QUIT:
            self._stop.set()
        elif event.type == pygame.DROPFILE and (is_racing(view) or view.room):
            self._show_note("Leave this race first, then drop the file")
        elif event.type == pygame.DROPFILE:
            self._watch(Path(event.file))
        elif self._opens_the_line(event, view) and (voice := self._match.voice):
            self._pages.moves.of(event)
            self._pages.open(SpeakingPage(self._pages, self._match, voice))
        elif self._pages.top:
            self._pages.handle(event)
        elif event.type == pygame.JOYDEVICEREMOVED and isinstance(self._match, OfflineMatch) and self._plan.attended:
            self._pages.open(MenuPage(self._remote, "A controller was unplugged"))
        elif event.type == pygame.JOYDEVICEADDED and is_racing(view) and not self._hint(view):
            self._show_note("\n".join(self._window.devices.wheel_hints()))
        else:
            self._pages.moves.of(event)  # so that a page knows a stick that is already leaning
            self._handle_in_race(event, view)
        self._follow(view)

    def _opens_the_line(self, event: pygame.Event, view: View) -> bool:
        if not opens_the_line(event):
            return False
        if page := self._pages.top:
            return isinstance(page, RoomPage | ResultsPage) and page.typing_area is None
        return not (is_racing(view) and self._window.devices.drives(event, len(view.seats)))

    def _turn_sky(self, which: int) -> None:
        if sky := self._remote.sky:
            item = sky_items(sky, self._remote.change_sky)[which]
            assert isinstance(item, Choice)
            item.turn(1)

    def _handle_in_race(self, event: pygame.Event, view: View) -> None:
        key = event.key if event.type == pygame.KEYDOWN else None
        button = event.button if event.type == pygame.CONTROLLERBUTTONDOWN else None
        devices = self._window.devices
        if key == pygame.K_ESCAPE or button == pygame.CONTROLLER_BUTTON_START:
            self._pages.open(MenuPage(self._remote))
        elif self._director.handle(event, view) or (is_racing(view) and devices.drives(event, len(view.seats))):
            return
        elif key == pygame.K_F2 or button == pygame.CONTROLLER_BUTTON_BACK:
            self._pictures.show_inner = not self._pictures.show_inner
        elif key == pygame.K_F3:
            self._show_network = not self._show_network
        elif self._marker and is_press(event, pygame.K_m, pygame.CONTROLLER_BUTTON_B):
            self._show_note(self._marker.mark(view.state.tick, view.seats, self._director.angle))
        elif playback_of(view):
            if order := self._replay_order(event, view):
                self._match.tell(*order)
        elif isinstance(self._match, TrialMatch) and (key in _RESTART_KEYS or button == pygame.CONTROLLER_BUTTON_B):
            self._match.tell(Command.REMATCH)
        elif key in _SKY_KEYS:
            self._turn_sky(_SKY_KEYS[key])
        elif button in _SKY_BUTTONS:
            self._turn_sky(_SKY_BUTTONS[button])
        elif event.type == pygame.KEYDOWN and (order := _order_for(event, _KEYS)):
            self._match.tell(*order)
        elif button == pygame.CONTROLLER_BUTTON_Y:
            self._match.tell(Command.SWITCH_SEAT)

    def _replay_order(self, event: pygame.Event, view: View) -> Order | None:
        if event.type == pygame.KEYDOWN:
            return _order_for(event, _REPLAY_KEYS)
        if event.type == pygame.CONTROLLERBUTTONDOWN:
            return _REPLAY_BUTTONS.get(event.button)
        clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        dragged = event.type == pygame.MOUSEMOTION and event.buttons[0]
        if clicked or dragged:
            bar = hud.seek_bar(hud.picture_area(inside.race_part(self._window.screen, self._pictures), view))
            if bar.inflate(0, 8 * bar.height).collidepoint(event.pos):
                return Order(Command.SEEK, (event.pos[0] - bar.left) / bar.width)
        return None

    def _hint(self, view: View) -> str:
        if not isinstance(view, CourseView):
            return ""
        view_key, camera_key = ("Tab or Y", "C or X") if self._window.devices.pad_names() else ("Tab", "C")
        camera = f"    {camera_key}: camera" if view.world.abilities.cameras else ""
        views = f"{view_key}: view{camera}"
        if view.playback:
            just_begun = view.state.tick < view.playback.first + _REPLAY_HINT_TICKS
            steps = map(self._window.devices.layouts.caps.name, (_STEP_BACK, _STEP_ON))
            return _REPLAY_HINT.format(*steps, views) if just_begun or view.playback.speed == 0 else ""
        sky = "F5: weather    F6: time" if self._remote.sky else ""
        sky = f"T: type    {sky}" if self._match.voice else sky
        if not is_racing(view):
            just_begun = time.perf_counter() < self._phase_began + _WATCHING_HINT_S
            return f"Watching    {views}    {sky}" if just_begun else ""
        if finished_seats(view) and view.state.seats > 1:
            return f"{view_key}: watch the others{camera}"
        return "" if view.state.tick else self._starting_hint(view, sky)

    def _starting_hint(self, view: CourseView, sky: str) -> str:
        devices = self._window.devices
        players = len(view.seats)
        lines = []
        for keyboard in range(max(players, 2)):  # a player alone has two sets of keys
            name = f"{view.names[keyboard]}: " if players > 1 else ""
            look_back = f", {devices.layouts.caps.name(LOOK_BACK_KEYS[keyboard])} to look back"
            lines.append(name + devices.describe(keyboard, players) + look_back * view.world.abilities.cameras)
        lines.append(f"Esc: menu    {'Enter: start again' if view.trial else sky}")
        lines += devices.wheel_hints()
        if devices.settings.notice:
            lines.append(words.sentence(plain(devices.settings.notice, 400)))
        return "\n".join([*lines, *devices.clashes(players)])

    def _notes(self, view: View) -> list[str]:
        if view.pace != self._pace_noted or (view.pace and view.pace.benched):
            self._show_note(words.pace_news(self._pace_noted, view.pace), _PACE_NOTE_S if view.pace else _NOTE_S)
            self._pace_noted = view.pace
        note_is_up = time.perf_counter() < self._note_until
        notes = [self._hint(view)]
        if note_is_up:
            notes.append(self._note)
        if self._pictures.waiting_for_compiler:
            notes.append("Preparing the sharp picture, on this first launch only")
        if self._show_network:
            if view.pace and not note_is_up:
                notes.append(words.pace_notice(view.pace))
            figures = view.connection.figures if isinstance(view, RaceView) else None
            network = f"{words.network_line(figures)}    " if figures else ""
            notes.append(f"{network}picture {self._pictures.quality.name.lower()}")
        return notes

    @property
    def _uses_easel(self) -> bool:
        """F2 is of the ticks themselves."""
        return self._phase is _Phase.RACE and not self._pictures.show_inner

    def _framed(self, view: View) -> tuple[View, Painted | None]:
        """What to draw now, and its pictures if the easel has made them."""
        self._follow(view)
        self._pictures.follow(self._window.settings["picture"])
        framed = self._director.framed(view)
        if self._marker and isinstance(framed, CourseView) and framed.playback:
            framed = replace(framed, playback=framed.playback._replace(clip=self._marker.ticks(view.state.tick)))
        painted = self._easel.offer(framed if self._uses_easel else None)
        return painted.view if painted else framed, painted

    def _has_news(self) -> bool:
        framed, painted = self._framed(self._match.view)
        if self._uses_easel and not painted:
            return False
        return framed != self._drawn.view or time.perf_counter() > self._drawn.at + _REDRAW_S

    def _draw(self) -> None:
        began = time.perf_counter()
        view = self._match.view
        framed, painted = self._framed(view)
        screen = self._window.screen
        if painted:
            self._pictures.hang(screen, painted)
        before = self._drawn
        self._drawn = _Drawn(framed, began)
        typing = is_speaking(self._pages)
        if self._phase is not _Phase.RACE:
            self._pictures.cover(screen, framed)
        elif typing and isinstance(framed, CourseView):  # the line has the foot
            hud.draw(screen, self._pictures, replace(framed, happenings=()))
        else:
            hud.draw(screen, self._pictures, framed, *self._notes(view), figures=self._pages.top is None)
        self._pages.draw(screen)
        if not typing:
            feed.draw_fresh_chat(screen, self._match.talk.heard, racing=self._pages.top is None)
        self._window.flip()
        self._window.speakers.play(framed)
        self._rumble.follow(view)
        if framed.state.tick and before.view and framed.state is not before.view.state:
            self._count_frame(framed, began, painted.took_s if painted else 0)

    def _count_frame(self, view: View, began: float, painting_s: float) -> None:
        now = time.perf_counter()
        self._counter.count(view.state.tick, now)
        playback = playback_of(view)
        winding = playback is not None and (not is_moving(view) or playback.speed > 1)
        if not winding:  # which takes the whole core
            self._pictures.took(self._easel.took(painting_s, now - began), began, self._easel.frames_wanted)
