"""From a plan to the match that it comes to."""

import secrets
import statistics
import time
from collections.abc import Callable

from lockstep import (
    LANES,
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

from ..drivers.bots import Driver, RandomDriver, make_bot
from ..system.fixed import TICK_RATE
from ..worlds.bundle import DEFAULT_WORLD
from ..worlds.controls import Controls
from ..worlds.loading import open_world, race_in
from ..worlds.race import Race
from ..worlds.state import State
from ..worlds.world import AnyWorld
from .events import Announce, BackendChosen, unheard
from .ghost import Ghost
from .lobby import Call, reachable_at
from .match import COUNTDOWN_TICKS, Match
from .offline import LocalMatch
from .online import PlayerMatch
from .plan import Plan
from .recording import Recorder, open_replay
from .report import Report
from .seat_token import TokenFile
from .view import Invitation, Pace, View
from .viewer import ReplayMatch
from .watching import WatchMatch

MakeHuman = Callable[[int | None], Driver]  # for a seat of a split screen, or with every device
_WAIT_S = 7
_FEWEST_TIMINGS, _MOST_TIMINGS = 3, 15
_TIMING_S = 1


def _warm_step_s(race: Race) -> float:
    state: State = race.world.start(seats=race.seats)
    inputs = [Controls(throttle=10).to_bytes()] * race.seats
    times_s: list[float] = []
    while len(times_s) < _FEWEST_TIMINGS or (len(times_s) < _MOST_TIMINGS and sum(times_s) < _TIMING_S):
        began = time.perf_counter()
        state = race.step(state, inputs)
        race.checksum(state)
        times_s.append(time.perf_counter() - began)
    return statistics.median(times_s)


def _corrupt_once(world: AnyWorld, at_tick: int) -> Tamper[State]:
    pending = True

    def tamper(tick: int, state: State) -> State:
        nonlocal pending
        if tick != at_tick or not pending:
            return state
        pending = False
        return world.corrupt(state)

    return tamper


class _Opening:
    """What every kind of live match is built from."""

    def __init__(
        self, plan: Plan, race: Race, report: Report, make_human: MakeHuman | None, announce: Announce
    ) -> None:
        self._plan = plan
        self._race = race
        self._report = report
        self._make_human = make_human
        self._announce = announce
        self._recorder = Recorder(race.world, plan.record, announce)
        self._terms = Terms(
            seed=secrets.randbelow(10**6) if plan.seed is None else plan.seed,
            options={"laps": plan.laps},
            tick_limit=plan.ticks or 0,
            countdown_ticks=COUNTDOWN_TICKS,
        )

    def _make_driver(self, seed: int, seat: int) -> Driver:
        plan = self._plan
        if plan.mode == "solo" and seat > 0:
            return make_bot(self._race.world, seat, plan.bot, seed)
        if plan.driver == "human" and self._make_human:
            return self._make_human(seat if plan.mode == "local" else None)
        if plan.driver == "random":
            return RandomDriver(seed, seat)
        return make_bot(self._race.world, seat, seed=seed)

    def offline(self) -> Match:
        plan = self._plan
        race = self._race
        if plan.mode == "solo":
            bot_name = f"{plan.bot.title()} bot" if race.world.abilities.cars else ""
            names = [plan.name, *[bot_name] * (race.seats - 1)]
            shown_seats: tuple[int, ...] = (0,)
        else:
            names = [plan.name, plan.second_name]
            shown_seats = (0, 1)
        match = LocalMatch(
            race,
            self._report,
            self._announce,
            seats=shown_seats,
            terms=self._terms,
            names=names,
            make_driver=self._make_driver,
            recorder=self._recorder,
            paced=not plan.headless,
            ghost=Ghost(race, plan.ghost) if plan.ghost else None,
        )
        if not plan.headless and (rate := bearable_rate(_warm_step_s(race), TICK_RATE)) < TICK_RATE:
            match.pace = Pace(rate, slow_here=True)
            self._announce(match.pace)
        return match

    def _setup(self) -> Setup[State]:
        plan = self._plan
        world = self._race.world
        facts = {"world": world.bundle.identity}
        if world.abilities.exact:
            facts["world signature"] = world.bundle.signature
        return Setup(
            self._race,
            facts,
            _warm_step_s(self._race),
            plan.input_delay,
            tamper=_corrupt_once(world, plan.corrupt_at) if plan.corrupt_at else None,
            name=plan.name,
            signature="" if world.abilities.exact else world.signature(),
            adapts_rate=True,
        )

    def _player(self, link: Link[State], invitation: Invitation | None = None, call: Call | None = None) -> Match:
        return PlayerMatch(
            self._race,
            self._report,
            self._announce,
            link=link,
            make_driver=self._make_driver,
            recorder=self._recorder,
            invitation=invitation,
            call=call,
        )

    def host(self) -> Match:
        plan = self._plan
        host = Host(self._setup(), self._terms)
        code = new_invite() if plan.invite == "" else plan.invite
        listener = Listener(plan.address, host.knows, code)
        invitation = Invitation(reachable_at(plan.address._replace(port=listener.port)), code, plan.world)
        self._announce(invitation)
        match = self._player(Link(host, listener), invitation=invitation)
        match.view = View(match.world, self._race.start(self._terms.seed, self._terms.options), match.seats)
        return match

    def _dial(self, caller: Guest[State] | Spectator[State], lanes: int) -> tuple[Link[State], Call]:
        plan = self._plan
        dialler = Dialler(plan.address, plan.invite, lanes)
        link = Link(caller, dialler)
        wait_s = plan.wait or _WAIT_S
        return link, Call(caller, dialler, plan.address, self._announce, private=bool(plan.invite), wait_s=wait_s)

    def join(self) -> Match:
        plan = self._plan
        guest = Guest(self._setup(), TokenFile(plan.address).read())
        link, call = self._dial(guest, LANES if plan.lanes is None else plan.lanes)
        return self._player(link, call=call)

    def watch(self) -> Match:
        spectator = Spectator(self._setup())
        link, call = self._dial(spectator, lanes=0)
        return WatchMatch(
            self._race, self._report, self._announce, link=link, spectator=spectator, recorder=self._recorder, call=call
        )


_OPENERS = {
    "solo": _Opening.offline,
    "local": _Opening.offline,
    "host": _Opening.host,
    "join": _Opening.join,
    "watch": _Opening.watch,
}


def open_match(plan: Plan, report: Report, make_human: MakeHuman | None = None, announce: Announce = unheard) -> Match:
    replay = None
    if plan.replay:
        replay, world = open_replay(plan.replay, plan.world, plan.backend)
    else:
        world = open_world(plan.world or DEFAULT_WORLD, plan.backend, patient=False)
    report.backend = world.backend.name
    announce(BackendChosen(world.backend.name, world.why))
    race = race_in(world)
    if replay:
        return ReplayMatch(race, report, replay, paced=not plan.headless, announce=announce)
    match = _OPENERS[plan.mode](_Opening(plan, race, report, make_human, announce))
    if plan.driver == "human" and plan.mode != "watch":
        match.people = match.seats
    return match
