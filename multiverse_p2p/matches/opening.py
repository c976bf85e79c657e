"""From a plan to the match that it comes to."""

import secrets
import statistics
import time
from collections.abc import Callable

from lockstep import bearable_rate

from ..drivers.bots import Driver, RandomDriver, make_bot
from ..system.fixed import TICK_RATE
from ..tracks.loading import load_track
from ..worlds.bundle import DEFAULT_WORLD
from ..worlds.conditions import Conditions
from ..worlds.controls import Controls
from ..worlds.loading import open_world, race_in
from ..worlds.race import Race
from ..worlds.state import State
from ..worlds.world import AnyWorld
from .events import Announce, BackendChosen, unheard
from .ghost import Ghost
from .hosting import terms_for
from .lobby import hosts_world
from .match import Match
from .offline import LocalMatch
from .online import Player
from .plan import Plan
from .recording import Recorder, open_replay
from .report import Report
from .room import Choices
from .rooms import host_room, join_room, make_setup
from .view import Pace
from .viewer import ReplayMatch

MakeHuman = Callable[[int | None], Driver]  # for a seat of a split screen, or with every device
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


def _choices(plan: Plan, world: AnyWorld, seed: int) -> Choices:
    """What the world cannot honour is passed on too, so that it says why."""
    track = None
    if world.abilities.tracks or plan.track:
        track = load_track(plan.track, seed)
    conditions = None
    if world.abilities.conditions or plan.weather or plan.time:
        conditions = Conditions(plan.weather or "clear", plan.time or "day")
    random_tracks = (plan.track or "").strip().lower() == "random"
    return Choices(plan.laps, plan.seats, plan.bots, plan.bot, track, random_tracks, conditions, plan.races)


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
        self._seed = secrets.randbelow(10**6) if plan.seed is None else plan.seed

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
        terms = terms_for(_choices(plan, self._race.world, self._seed), self._seed, plan.ticks or 0)
        race = self._race.for_terms(terms)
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
            terms=terms,
            names=names,
            make_driver=self._make_driver,
            recorder=self._recorder,
            paced=not plan.headless,
            ghost=Ghost(race, plan.ghost) if plan.ghost else None,
        )
        if not plan.headless and (rate := bearable_rate(_warm_step_s(race), TICK_RATE)) < TICK_RATE:
            match.pace = Pace(rate, slow_here=True)
            self._announce(match.pace)
        if plan.driver == "human":
            match.people = match.seats
        return match

    def online(self) -> Match:
        plan = self._plan
        setup = make_setup(plan, self._race, _warm_step_s(self._race))
        player = Player(self._make_driver, self._recorder, human=plan.driver == "human", ready_at_once=True)
        if plan.mode != "host":
            return join_room(plan, setup, player, self._report, self._announce)
        choices = _choices(plan, self._race.world, self._seed)
        return host_room(plan, setup, player, choices, self._seed, self._report, self._announce)


_OPENERS = {
    "solo": _Opening.offline,
    "local": _Opening.offline,
    "host": _Opening.online,
    "join": _Opening.online,
    "watch": _Opening.online,
}


def open_match(
    plan: Plan,
    report: Report,
    make_human: MakeHuman | None = None,
    announce: Announce = unheard,
    cancelled: Callable[[], bool] = lambda: False,
) -> Match:
    """A guest with no --world first waits for the host, and raises Cancelled if `cancelled` comes true meanwhile."""
    replay = None
    if plan.replay:
        replay, world = open_replay(plan.replay, plan.world, plan.backend)
    elif plan.mode in ("join", "watch") and plan.world is None:
        folder = hosts_world(plan.address, plan.invite, plan.wait, announce, cancelled)
        world = open_world(folder, plan.backend, patient=False)
    else:
        world = open_world(plan.world or DEFAULT_WORLD, plan.backend, patient=False)
    report.backend = world.backend.name
    announce(BackendChosen(world.backend.name, world.why))
    race = race_in(world)
    if replay:
        return ReplayMatch(race, report, replay, paced=not plan.headless, announce=announce)
    return _OPENERS[plan.mode](_Opening(plan, race, report, make_human, announce))
