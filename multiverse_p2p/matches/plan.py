"""What the flags or the menu ask for, and the match that it comes to."""

import secrets
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lockstep import (
    LANES,
    Address,
    Dialler,
    Guest,
    Host,
    Link,
    Listener,
    Setup,
    Spectator,
    Tamper,
    Terms,
    bearable_rate,
    new_invite,
)

from ..drivers.bots import RandomDriver, make_bot
from ..system.fixed import TICK_RATE
from ..worlds.bundle import DEFAULT_WORLD
from ..worlds.loading import open_world, race_in
from ..worlds.race import Race
from ..worlds.state import State
from ..worlds.world import DEFAULT_LAPS, AnyWorld
from .ghost import Ghost
from .lobby import DEFAULT_PORT, Call, join_lines
from .match import COUNTDOWN_TICKS, Driver, MakeDriver, Match, Report
from .offline import LocalMatch
from .online import PlayerMatch, WatchMatch
from .recording import Recorder, open_replay
from .seat_token import TokenFile
from .view import View
from .viewer import ReplayMatch

MakeHuman = Callable[[int | None], Driver]  # for a seat of a split screen, or with every device
_WAIT_S = 7
_EVERYWHERE = Address("*", DEFAULT_PORT)


@dataclass(frozen=True)
class Plan:
    """The fields are the flags of the same names."""

    mode: str = "menu"
    world: str | None = None
    backend: str = "auto"
    seed: int | None = None
    laps: int = DEFAULT_LAPS
    ticks: int | None = None
    driver: str = "human"
    bot: str = "medium"
    ghost: str | None = None
    name: str = ""
    second_name: str = ""
    headless: bool = False
    record: Path | None = None
    replay: Path | None = None
    address: Address = _EVERYWHERE
    invite: str | None = None
    wait: int | None = None
    lanes: int | None = None
    input_delay: int | None = None
    corrupt_at: int | None = None


def _warm_step_s(race: Race) -> float:
    state, times = race.world.start(), list[float]()
    while len(times) < 15 and (sum(times) < 1 or len(times) < 3):
        began = time.perf_counter()
        state = race.step(state, [b"\x0a\0"] * race.seats)
        race.checksum(state)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _corrupt_once(world: AnyWorld, at: int) -> Tamper[State]:
    pending = {at}

    def tamper(tick: int, state: State) -> State:
        if tick not in pending:
            return state
        pending.clear()
        return world.corrupt(state)

    return tamper


def _drivers(plan: Plan, world: AnyWorld, make_human: MakeHuman | None) -> MakeDriver:
    def make(seed: int, seat: int) -> Driver:
        opponent = plan.mode == "solo" and seat == 1
        if plan.driver == "human" and make_human and not opponent:
            return make_human(seat if plan.mode == "local" else None)
        if plan.driver == "random" and not opponent:
            return RandomDriver(seed, seat)
        return make_bot(world, seat, plan.bot if opponent else None, seed)

    return make


def _offline(plan: Plan, race: Race, report: Report, terms: Terms, drivers: MakeDriver, recorder: Recorder) -> Match:
    solo, ghost = plan.mode == "solo", Ghost(race, plan.ghost) if plan.ghost else None
    names = plan.name, f"{plan.bot.title()} bot" if solo and race.world.track else "" if solo else plan.second_name
    match = LocalMatch(
        race, report, (0,) if solo else (0, 1), terms, names, drivers, recorder, not plan.headless, ghost
    )
    if not plan.headless and (rate := bearable_rate(_warm_step_s(race), TICK_RATE)) < TICK_RATE:
        match.notice = f"This machine is too slow for {TICK_RATE} ticks a second; it manages about {rate}"
        print(match.notice, flush=True)
    return match


def _online(plan: Plan, race: Race, report: Report, terms: Terms, drivers: MakeDriver, recorder: Recorder) -> Match:
    world = race.world
    facts = {"world": world.bundle.identity} | (
        {"world signature": world.bundle.signature} if world.abilities.exact else {}
    )
    setup = Setup(
        race,
        facts,
        _warm_step_s(race),
        plan.input_delay,
        tamper=_corrupt_once(world, plan.corrupt_at) if plan.corrupt_at else None,
        name=plan.name,
        signature="" if world.abilities.exact else world.signature(),
        adapts_rate=True,
    )
    if plan.mode == "host":
        host, invite = Host(setup, terms), None if plan.invite is None else plan.invite or new_invite()
        listener = Listener(plan.address, host.knows, invite)
        lines = join_lines(plan.address._replace(port=listener.port), invite, plan.world)
        print("Ready. Your friend types:", *lines, sep="\n  ", flush=True)
        match = PlayerMatch(race, report, Link(host, listener), drivers, recorder, lines)
        match.view = View(race.start(terms.seed, terms.options), match.seats)
        return match
    caller = Guest(setup, TokenFile(plan.address).read()) if plan.mode == "join" else Spectator(setup)
    lanes = 0 if plan.mode == "watch" else LANES if plan.lanes is None else plan.lanes
    dialler = Dialler(plan.address, plan.invite, lanes)
    link, call = Link(caller, dialler), Call(caller, dialler, plan.address, bool(plan.invite), plan.wait or _WAIT_S)
    if isinstance(caller, Spectator):
        return WatchMatch(race, report, link, caller, recorder, call)
    return PlayerMatch(race, report, link, drivers, recorder, call)


def open_match(plan: Plan, report: Report, make_human: MakeHuman | None = None) -> Match:
    replay = None
    if plan.replay:
        replay, world = open_replay(plan.replay, plan.world, plan.backend)
    else:
        world = open_world(plan.world or DEFAULT_WORLD, plan.backend, patient=False)
    report.backend, race = world.backend.name, race_in(world)
    print(f"The back end is {report.backend}, since {world.why}", flush=True)
    if replay:
        return ReplayMatch(race, report, replay, paced=not plan.headless)
    seed = secrets.randbelow(10**6) if plan.seed is None else plan.seed
    terms, recorder = Terms(seed, {"laps": plan.laps}, plan.ticks or 0, COUNTDOWN_TICKS), Recorder(world, plan.record)
    build = _offline if plan.mode in ("solo", "local") else _online
    match = build(plan, race, report, terms, _drivers(plan, world, make_human), recorder)
    match.people = match.seats if plan.driver == "human" and plan.mode != "watch" else ()
    return match
