"""Builds the match that the flags ask for, and runs it with a window or without."""

import contextlib
import secrets
import signal
import statistics
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator

from lockstep import Dialler, Guest, Host, Link, Listener, Setup, Spectator, Terms, new_invite
from lockstep.timeline import Tamper
from lockstep.transport import LANES

from ..backends import load_world, race_in
from ..bots import Bot, RandomDriver
from ..client.lobby import Call, join_lines
from ..client.match import COUNTDOWN_TICKS, Driver, MakeDriver, Match, Report, View
from ..client.offline import LocalMatch, ReplayMatch
from ..client.online import PlayerMatch, WatchMatch
from ..client.recording import Recorder, open_replay
from ..client.seat_token import TokenFile
from ..world.bundle import DEFAULT_WORLD
from ..world.race import Race, flip_one_bit
from ..world.state import State

_WAIT_S = 7
_DRIVING_HINT = "Arrows or WASD: drive    R: respawn    P: pause"
_HINTS = {
    "local": "Orange: WASD, R respawns      Blue: arrows, Backspace respawns",
    "watch": "",
    "replay": "Tab: other car",
}

MakeHuman = Callable[[int | None], Driver]


def _warm_step_s(race: Race) -> float:
    state, times = race.world.start(), []
    for _ in range(15):
        began = time.perf_counter()
        state = race.step(state, [b"\x0a\0"] * race.seats)
        race.checksum(state)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _corrupt_once(at: int) -> Tamper[State]:
    pending = {at}

    def tamper(tick: int, state: State) -> State:
        if tick not in pending:
            return state
        pending.clear()
        return flip_one_bit(state)

    return tamper


def _drivers(args: Namespace, race: Race, make_human: MakeHuman | None) -> MakeDriver:
    def make(seed: int, seat: int) -> Driver:
        kind = "bot" if args.mode == "solo" and seat == 1 else args.driver
        if kind == "human" and make_human:
            return make_human(seat if args.mode == "local" else None)
        return RandomDriver(seed, seat) if kind == "random" else Bot(race.world.track, seat)

    return make


def _match(args: Namespace, report: Report, make_human: MakeHuman | None) -> Match:
    if args.mode == "replay":
        replay, world = open_replay(args.replay, args.world, args.backend)
        report.backend = world.backend.name
        return ReplayMatch(race_in(world), report, replay, paced=not args.headless)

    world = load_world(args.world or DEFAULT_WORLD, args.backend)
    report.backend, race, recorder = world.backend.name, race_in(world), Recorder(world, args.record)
    make_driver, seed = _drivers(args, race, make_human), secrets.randbelow(10**6) if args.seed is None else args.seed
    terms = Terms(seed, {"laps": args.laps}, args.ticks or 0, COUNTDOWN_TICKS)
    if args.mode in ("solo", "local"):
        seats = (0,) if args.mode == "solo" else (0, 1)
        return LocalMatch(race, report, seats, terms, make_driver, recorder, paced=not args.headless)

    facts = {"world": world.bundle.identity, "world signature": world.bundle.signature}
    tamper = _corrupt_once(args.corrupt_at) if args.corrupt_at else None
    setup = Setup(race, facts, _warm_step_s(race), args.input_delay, tamper=tamper)
    if args.mode == "host":
        host, invite = Host(setup, terms), None if args.invite is None else args.invite or new_invite()
        listener = Listener(args.address, host.knows, invite)
        lines = join_lines(args.address._replace(port=listener.port), invite)
        print("Ready. Your friend types:", *lines, sep="\n  ", flush=True)
        match = PlayerMatch(race, report, Link(host, listener), make_driver, recorder, lines)
        match.view = View(race.start(seed, terms.options), match.seats)
        return match

    caller = Guest(setup, TokenFile(args.address).read()) if args.mode == "join" else Spectator(setup)
    lanes = 0 if args.mode == "watch" else LANES if args.lanes is None else args.lanes
    dialler = Dialler(args.address, args.invite, lanes)
    link, call = Link(caller, dialler), Call(caller, dialler, args.address, bool(args.invite), args.wait or _WAIT_S)
    if isinstance(caller, Spectator):
        return WatchMatch(race, report, link, caller, recorder, call)
    return PlayerMatch(race, report, link, make_driver, recorder, call)


@contextlib.contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C leaves between ticks, so the rival is told and the replay is whole."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run(args: Namespace, report: Report) -> None:
    with _stop_on_signals() as stop:
        if args.headless:
            with contextlib.closing(_match(args, report, None)) as match:
                while not (match.done or stop.is_set()):
                    match.pump()
            return

        from ..client.devices import Human
        from ..client.window import Window

        with (
            contextlib.closing(Window(2 if args.mode in ("local", "watch") else 1)) as window,
            contextlib.closing(_match(args, report, lambda seat: Human(window.devices, seat))) as match,
        ):
            attended = args.driver == "human" and not args.ticks and args.mode != "replay"
            window.run(match, stop, _HINTS.get(args.mode, _DRIVING_HINT), attended)
