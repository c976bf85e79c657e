"""From a plan to the match that it comes to."""

import contextlib
import secrets
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lockstep import Terms, check_tunnel, read_replay

from ..drivers.bots import Driver, RandomDriver, make_bot
from ..drivers.policy import PolicyDriver
from ..drivers.rehearsal import rehearse
from ..system.compiling import watching_compiler
from ..system.errors import MultiverseError
from ..system.files import typed_path
from ..worlds.bundle import GAME_WORLD
from ..worlds.controls import Controls
from ..worlds.loading import class_of, find_bundle, open_world, race_in
from ..worlds.race import Race
from ..worlds.state import State
from ..worlds.world import AnyWorld
from .facts.events import Announce, BackendChosen, Compiling, unheard
from .facts.report import MatchReport
from .loops.contact import Contact
from .loops.local import LocalMatch
from .loops.match import MatchLoop
from .loops.offline import OfflineMatch, Players
from .loops.online import Player
from .loops.receiving import hosts_world
from .loops.rooms import host_room, join_room, make_setup
from .loops.trial import TrialMatch
from .loops.viewer import ReplayMatch
from .saved.ghost import BEST, NONE, Ghost, read_ghost
from .saved.recording import Recorder, check_world, folder_of_world
from .saved.records import adopt_first_release_record, course_of, own_best, own_ghost
from .setup.plan import Plan
from .setup.settling import choices_of, settled

MakeHuman = Callable[[int | None], Driver]  # for a seat of a split screen, or with every device
OpenWorld = Callable[[str | Path, str, Announce], AnyWorld]  # from its name or folder, and the back end's name
_FEWEST_TIMINGS, _MOST_TIMINGS = 3, 15
_TIMING_S = 1


def warm_world(name_or_folder: str | Path, backend: str, announce: Announce = unheard) -> AnyWorld:
    """With all that its step and its bots need compiled, so that none of it happens in a race or is timed."""
    bundle = find_bundle(name_or_folder)
    class_of(bundle)  # this imports the compiler, if the world needs it
    with watching_compiler(lambda begun: announce(Compiling(begun))):
        rehearse(bundle)
        world = open_world(name_or_folder, backend, patient=False)
        make_bot(world, 0)(world.start())
    return world


def _warm_step_s(race: Race) -> float:
    state: State = race.world.start(seats=race.seats, track=race.track)
    inputs = [Controls(throttle=10).to_bytes()] * race.seats
    times_s: list[float] = []
    while len(times_s) < _FEWEST_TIMINGS or (len(times_s) < _MOST_TIMINGS and sum(times_s) < _TIMING_S):
        began = time.perf_counter()
        state = race.step(state, inputs)
        race.checksum(state)
        times_s.append(time.perf_counter() - began)
    return statistics.median(times_s)


def _ghost(plan: Plan, race: Race, terms: Terms) -> Ghost | None:
    if plan.ghost in (None, NONE):
        return None
    if plan.ghost != BEST:
        ghost = read_ghost(race, typed_path(plan.ghost or ""), plan.ghost_seat, one_lap=plan.mode == "trial")
        if not ghost.suits(race):
            where = f"'{ghost.track.name}'" if ghost.track else "another track"
            raise MultiverseError(f"{plan.ghost} was raced on {where}; leave out --track to race it there")
        return ghost
    if not race.world.abilities.cars:
        raise MultiverseError(f"a ghost needs a world with cars, and '{race.world.bundle.name}' has none")
    course = course_of(race.world.bundle.identity, terms)
    if own_best(course) is None:
        where = f" on '{race.track.name}' in these conditions" if race.track else ""
        raise MultiverseError(f"there is no best lap in this world yet{where}; finish a lap, or give --ghost a replay")
    record = own_ghost(course)
    if record is None or record.replay is None:
        raise MultiverseError("the replay with your best lap is gone; finish another, or give --ghost a replay")
    return None if plan.mode == "trial" else read_ghost(race, record.replay, record.seat, one_lap=True)


class _Opening:
    """What every kind of live match is built from."""

    def __init__(
        self, plan: Plan, race: Race, report: MatchReport, make_human: MakeHuman | None, announce: Announce
    ) -> None:
        self._plan = plan
        self._race = race
        self._report = report
        self._make_human = make_human
        self._announce = announce
        self._recorder = Recorder(race.world, plan.record, announce, keeps=not plan.test_drive)
        self._seed = secrets.randbelow(10**6) if plan.seed is None else plan.seed
        self._split_screen = False

    def _make_driver(self, seed: int, seat: int) -> Driver:
        plan = self._plan
        if plan.driver == "human" and self._make_human:
            return self._make_human(seat if self._split_screen else None)
        if plan.driver == "random":
            return RandomDriver(seed, seat)
        if ":" in plan.driver:
            return PolicyDriver(plan.driver, self._race.world, seat)
        return make_bot(self._race.world, seat, seed=seed)

    def offline(self) -> MatchLoop:
        plan = self._plan
        choices = choices_of(plan, self._race.world.abilities, self._seed)
        terms = choices.terms(self._seed, plan.ticks or 0)
        race = self._race.for_terms(terms)
        self._split_screen = choices.people > 1
        ghost = _ghost(plan, race, terms)
        names = plan.name, *plan.other_names
        players = Players(names, self._make_driver, self._recorder, plan.driver == "human", paced=not plan.headless)
        match: OfflineMatch
        if plan.mode == "trial":
            match = TrialMatch(race, self._report, self._announce, players, choices, terms)
            match.shows_best_lap = plan.ghost != NONE
        else:
            match = LocalMatch(race, self._report, self._announce, players, choices, terms)
        match.given_ghost = ghost
        return match

    def online(self, contact: Contact | None) -> MatchLoop:
        plan = self._plan
        setup = make_setup(plan, self._race, _warm_step_s(self._race))
        player = Player(
            self._make_driver, self._recorder, human=plan.driver == "human", ready_at_once=not plan.attended
        )
        if contact:
            return join_room(contact, setup, player, self._report, self._announce)
        choices = choices_of(plan, self._race.world.abilities, self._seed)
        return host_room(plan, setup, player, choices, self._seed, self._report, self._announce)


def open_match(
    plan: Plan,
    report: MatchReport,
    make_human: MakeHuman | None = None,
    announce: Announce = unheard,
    cancelled: Callable[[], bool] = lambda: False,
    load: OpenWorld = warm_world,
) -> MatchLoop:
    """A guest with no --world first waits for the host, and raises Cancelled if `cancelled` comes true meanwhile."""
    plan = settled(plan)
    if plan.mode == "host" and plan.online:
        check_tunnel()
    with contextlib.ExitStack() as on_failure:
        contact = Contact(plan) if plan.is_guest else None
        if contact:
            on_failure.callback(contact.close)
            plan = replace(plan, world=plan.world or str(hosts_world(contact, announce, cancelled)))
        match = _open(plan, report, make_human, announce, load, contact)
        on_failure.pop_all()
    return match


def _open(
    plan: Plan,
    report: MatchReport,
    make_human: MakeHuman | None,
    announce: Announce,
    load: OpenWorld,
    contact: Contact | None,
) -> MatchLoop:
    replay = read_replay(plan.replay) if plan.replay else None
    where: str | Path = plan.world or GAME_WORLD
    if plan.world is None and plan.replay and replay:
        where = folder_of_world(plan.replay, replay)
    world = load(where, plan.backend, announce)
    report.backend = world.backend.name
    announce(BackendChosen(world.backend.name, world.why))
    race = race_in(world)
    if plan.replay and replay:
        check_world(plan.replay, replay, world)
        return ReplayMatch(race, report, replay, paced=not plan.headless, announce=announce, path=plan.replay)
    if world.abilities.cars:
        adopt_first_release_record(race, announce)
    opening = _Opening(plan, race, report, make_human, announce)
    match = opening.online(contact) if plan.mode == "host" or plan.is_guest else opening.offline()
    match.talk.follow_script(plan.say)
    return match
