"""Four players and a spectator play a series of three races in real windows.

Two tracks come from a playlist, and the last from a vote. Whoever finishes first watches the others, the spectator
tries the trackside cameras, one player leaves, and the spectator sits down.

    python tests/labs/evening.py FOLDER

Each is the program itself under Xvfb, on loopback. A script in it presses keys or SDL's virtual gamepad, and nothing
else: a bot tells it which way to steer. FOLDER gets their output, reports, replays and screenshots.
"""

import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pygame
from processes import Launch

from lockstep import read_replay
from multiverse_p2p import make_bot
from multiverse_p2p.cli import main
from multiverse_p2p.matches import opening
from multiverse_p2p.matches.facts.view import RaceView
from multiverse_p2p.tracks.document import Track
from multiverse_p2p.tracks.library import keep
from multiverse_p2p.ui import easel
from multiverse_p2p.ui.stage import Stage
from multiverse_p2p.worlds.angles import Angle

# Short, so that five windows can share a small machine.
TRACKS = [
    Track(
        name, tuple((x * wide, y * high) for x, y in ((0, 0), (3, 0), (5, 2), (3, 4), (-3, 4), (-5, 2), (-3, 0))), theme
    )
    for name, theme, wide, high in (
        ("Paddock", "meadow", 80, 90),
        ("Dune", "desert", 85, 100),
        ("Plaza", "city", 75, 110),
        ("Summit", "alpine", 80, 100),
    )
]
RACED = [TRACKS[0], TRACKS[1], TRACKS[3]]  # the playlist would have Plaza next
VOTES = {"Ada": "Plaza", "Bo": "Summit", "Di": "Summit", "Ed": "Paddock"}
GUESTS = {"Bo": "pad", "Cy": "keys", "Di": "pad"}
STEP_S = 0.04  # what each says that its step costs: five share the machine, and timing it as they all start misleads
LEAVER = "Cy"
SPECTATOR = "Ed"
SLEEPER = "Di"  # she starts late, so that there is someone left to watch
KEYS = {
    "down": pygame.K_DOWN,
    "right": pygame.K_RIGHT,
    "choose": pygame.K_RETURN,
    "sky": pygame.K_F5,
    "view": pygame.K_TAB,
}
BUTTONS = {
    "down": pygame.CONTROLLER_BUTTON_DPAD_DOWN,
    "choose": pygame.CONTROLLER_BUTTON_A,
    "view": pygame.CONTROLLER_BUTTON_Y,
    "camera": pygame.CONTROLLER_BUTTON_X,
}


class Keys:
    def __init__(self):
        self._held = set()

    def _set(self, key, down):
        if down != (key in self._held):
            self._held ^= {key}
            pygame.event.post(pygame.Event(pygame.KEYDOWN if down else pygame.KEYUP, key=key, mod=0))

    def tap(self, name):
        key = KEYS[name]
        self._set(key, True)
        yield
        self._set(key, False)
        yield

    def look_back(self, held):
        self._set(pygame.K_q, held)

    def drive(self, throttle, brake, steer):
        for key, down in zip("wsad", (throttle > 4, brake > 4, steer < -1, steer > 1), strict=True):
            self._set(ord(key), down)


class Pad:
    def __init__(self):
        maps = Path("/proc/self/maps").read_text().splitlines()
        self._sdl = ctypes.CDLL(min(line.split()[-1] for line in maps if "libSDL2-2" in line))
        self._sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self._handle = ctypes.c_void_p(self._sdl.SDL_JoystickOpen(self._sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)))

    def tap(self, name):
        for down in (1, 0):
            self._sdl.SDL_JoystickSetVirtualButton(self._handle, BUTTONS[name], down)
            pygame.event.pump()  # or a slow frame would hold it long enough to repeat
        yield
        yield

    def look_back(self, held):
        self._sdl.SDL_JoystickSetVirtualButton(self._handle, pygame.CONTROLLER_BUTTON_RIGHTSTICK, held)

    def drive(self, throttle, brake, steer):
        positions = {
            pygame.CONTROLLER_AXIS_LEFTX: steer / 5,
            pygame.CONTROLLER_AXIS_TRIGGERRIGHT: throttle / 5 - 1,
            pygame.CONTROLLER_AXIS_TRIGGERLEFT: brake / 5 - 1,
        }
        for axis, position in positions.items():
            self._sdl.SDL_JoystickSetVirtualAxis(self._handle, axis, ctypes.c_int16(int(position * 32767)))


class Person:
    """Each method is a generator that goes on after every frame."""

    def __init__(self, stage, name, hands, folder):
        self.stage, self.name, self.folder = stage, name, folder
        self.hands = Pad() if hands == "pad" else Keys()

    @property
    def view(self):
        return self.stage._match.view

    def wait(self, condition):
        while not condition():
            yield

    def pause(self, seconds):
        until = time.monotonic() + seconds
        yield from self.wait(lambda: time.monotonic() > until)

    def shoot(self, what):
        pygame.image.save(self.stage._window.screen, self.folder / f"{self.name}-{what}.png")

    def pick(self, label, press="choose"):
        pages = self.stage._pages
        yield from self.wait(lambda: pages.top and label in [item.label for item in pages.top.items()])
        while pages.top.chosen.label != label:
            yield from self.hands.tap("down")
        print(f"{self.name} picks {label}", flush=True)
        yield from self.hands.tap(press)

    @property
    def shown(self):
        return self.stage._drawn.view

    def tick(self, tick):
        yield from self.wait(lambda: self.view.state.tick > tick)

    def drive_on(self, number, seat):
        """All that a player does in a race, beside driving."""
        if self.view.room.choices and number == 1:
            yield from self.tick(50)
            yield from self.hands.tap("sky")
        yield from self.tick(120)
        self.shoot(f"race-{number}")
        self.hands.look_back(True)
        yield from self.wait(lambda: self.shown.angles.get(seat) is Angle.BACK)
        yield from self.tick(130)
        self.shoot(f"back-{number}")
        self.hands.look_back(False)
        yield from self.wait(lambda: self.view.state.standings[seat].finished)
        yield from self.hands.tap("view")
        yield from self.wait(lambda: self.shown.seats != (seat,))
        yield
        print(f"{self.name} has finished, and watches {self.view.names[self.shown.seats[0]]}", flush=True)
        self.shoot(f"finished-{number}")

    def watch(self, number):
        yield from self.tick(60)
        self.shoot(f"race-{number}")
        if number == 1:
            yield from self.hands.tap("view")
            yield from self.hands.tap("camera")
        yield from self.tick(150)
        assert set(self.shown.angles.values()) == {Angle.TRACKSIDE}
        self.shoot(f"trackside-{number}")

    def race(self, number):
        yield from self.wait(lambda: isinstance(self.view, RaceView))
        seat = self.view.seats[0] if self.view.racing else None
        bot = None if seat is None else make_bot(self.view.world, seat, "easy")
        doings = self.drive_on(number, seat) if bot else self.watch(number)
        while isinstance(view := self.view, RaceView):
            if bot and (self.name != SLEEPER or view.state.tick > 45):
                controls = bot(view.state)
                self.hands.drive(controls.throttle, controls.brake, controls.steer)
            next(doings, None)
            yield
        self.hands.drive(0, 0, 0)
        yield from self.wait(lambda: self.view.room.series.scored == number)
        yield from self.pause(1.5)
        self.shoot(f"results-{number}")

    def vote(self):
        yield from self.pick(f"Vote: {VOTES[self.name]}")
        yield from self.wait(lambda: sum(len(one.voters) for one in self.view.room.ballot) == len(VOTES))
        yield from self.pause(1)
        self.shoot("vote")

    def others_are_ready(self):
        room = self.view.room
        return not room.empty_seats and all(one.ready for one in room.members[1:] if one.seat is not None)

    def host(self):
        yield from self.wait(lambda: self.view.room and len(self.view.room.members) == 5)
        for number in (1, 2, 3):
            if number == 3:
                yield from self.pick("Change the race")
                yield from self.pick("After a race", "right")
                yield from self.vote()
            yield from self.wait(self.others_are_ready)
            yield
            self.shoot(f"room-{number}")
            yield from self.pick("Ready")
            yield from self.race(number)
        print("series", json.dumps([entry[1:] for entry in self.view.room.series.table]), flush=True)
        yield from self.wait(lambda: len(self.view.room.members) == 1)
        yield from self.pick("Close the room")

    def guest(self):
        for number in (1, 2) if self.name == LEAVER else (1, 2, 3):
            if number == 3:
                yield from self.vote()
            if self.name == SPECTATOR and number == 3:
                yield from self.pick("Take a seat")
            if self.name != SPECTATOR or number == 3:
                yield from self.pick("Ready")
            yield from self.race(number)
        yield from self.pick("Leave the room")


def be(name, hands, folder, flags):
    draw, scripts = Stage._draw, []

    def draw_and_act(stage):
        draw(stage)
        if not scripts:
            person = Person(stage, name, hands, Path(folder))
            scripts.append(person.host() if "--host" in flags else person.guest())
        next(scripts[0], None)

    Stage._draw = draw_and_act
    easel.frames_in_a_tick = lambda *_: 1  # none of the five has the time that it believes it has
    opening._warm_step_s = lambda race: STEP_S
    return main(["--name", name, *flags])


def evening(folder, display):
    people = []

    def arrive(name, hands, *flags):
        home = folder / name
        home.mkdir(parents=True)
        (home / "settings.ini").write_text("picture = blocks\n")
        os.environ.update(DISPLAY=display, MULTIVERSE_P2P_HOME=str(home), SDL_AUDIODRIVER="dummy")
        if not people:
            for track in TRACKS:
                keep(track)
        people.append(Launch(folder, name, *flags, program=(sys.executable, __file__, name, hands, folder)))
        return people[-1]

    try:
        room = "--bind", "127.0.0.1", "--port", 0, "--seats", 4, "--races", 3, "--laps", 1
        host = arrive("Ada", "keys", "--host", *room, "--playlist", *(track.name for track in TRACKS))
        _, *where = host.join_flags()
        for name, hands in GUESTS.items():
            arrive(name, hands, "--join", *where, "--wait", 120)
        spectator = arrive(SPECTATOR, "pad", "--watch", *where, "--wait", 120)
        reports = [person.finish(seconds=1200) for person in people]
    finally:
        for person in people:
            person.kill()
    replays = [read_replay(host.replay.with_stem(stem)) for stem in ("Ada", "Ada-2", "Ada-3")]
    assert [replay.terms.document for replay in replays] == [track.to_bytes() for track in RACED]
    assert [replay.outcome["end_reason"] for replay in replays] == ["finished"] * 3
    names = [{replay.about[f"name_{seat}"] for seat in range(4)} for replay in replays]
    assert names == [{"Ada", *GUESTS}] * 2 + [{"Ada", SPECTATOR, *GUESTS} - {LEAVER}]
    stayers = [report for person, report in zip(people, reports, strict=True) if person.replay.stem != LEAVER]
    assert len({report["checksum"] for report in stayers}) == 1 and not any(report["desyncs"] for report in reports)
    assert spectator.finish()["seat"] is not None
    watchers = [line for person in people for line in person.out.splitlines() if "has finished, and watches" in line]
    assert watchers
    print(*watchers, sep="\n")
    print(*(line for line in host.out.splitlines() if line.startswith(("series", "After"))), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        sys.exit(be(*sys.argv[1:4], sys.argv[4:]))
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1400x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            evening(Path(sys.argv[1]).resolve(), f":{int(server.stdout.readline())}")
        finally:
            server.terminate()
