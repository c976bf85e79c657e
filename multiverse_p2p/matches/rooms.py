"""From a plan to a room that is hosted or joined."""

from collections.abc import Callable

from lockstep import (
    LANES,
    Dialler,
    Link,
    Listener,
    RoomGuest,
    RoomHost,
    Setup,
    Tamper,
    Terms,
    new_invite,
    plain_name,
)

from ..drivers.bots import make_bot
from ..system.errors import MultiverseError
from ..worlds.race import Race
from ..worlds.state import State
from ..worlds.world import AnyWorld
from .events import Announce
from .hosting import HostedMatch, terms_for
from .joining import JoinedMatch
from .lobby import Call, reachable_at
from .online import Player
from .plan import Plan
from .report import Report
from .room import Choices, Invitation
from .seat_token import TokenFile


def _corrupt_once(world: AnyWorld, at_tick: int) -> Tamper[State]:
    pending = True

    def tamper(tick: int, state: State) -> State:
        nonlocal pending
        if tick != at_tick or not pending:
            return state
        pending = False
        return world.corrupt(state)

    return tamper


def make_setup(plan: Plan, race: Race, step_s: float) -> Setup[State]:
    """`step_s` is the cost of a step of two seats."""
    world = race.world
    facts = {"world": world.bundle.identity}
    if world.abilities.exact:
        facts["world signature"] = world.bundle.signature
    if plan.mode == "host" or (plan.mode == "join" and plan.driver == "bot"):
        make_bot(world, 0)(world.start())  # whatever a bot must compile, it does not do so in mid-race
    return Setup(
        race,
        facts,
        step_s,
        plan.input_delay,
        tamper=_corrupt_once(world, plan.corrupt_at) if plan.corrupt_at else None,
        name=plain_name(plan.name),
        signature="" if world.abilities.exact else world.signature(),
        adapts_rate=True,
    )


def host_room(
    plan: Plan, setup: Setup[State], player: Player, choices: Choices, seed: int, report: Report, announce: Announce
) -> HostedMatch:
    race = setup.simulation
    assert isinstance(race, Race)

    def seat_bot(terms: Terms, seat: int) -> Callable[[State], bytes]:
        bot = make_bot(race.world, seat, match.choices.bot, terms.seed)
        return lambda state: bot(state).to_bytes()

    # With no window and one race, a player who found no seat would wait for nothing.
    queue = not plan.headless or choices.races > 1
    try:
        host = RoomHost(setup, terms_for(choices, seed, plan.ticks or 0), choices.bots, seat_bot, queue)
    except ValueError as error:
        raise MultiverseError(str(error)) from error
    code = new_invite() if plan.invite == "" else plan.invite
    listener = Listener(plan.address, host.knows, code)
    invitation = Invitation(reachable_at(plan.address._replace(port=listener.port)), code, plan.world)
    announce(invitation)
    match = HostedMatch(race, report, announce, Link(host, listener), player, choices=choices, invitation=invitation)
    return match


def join_room(plan: Plan, setup: Setup[State], player: Player, report: Report, announce: Announce) -> JoinedMatch:
    race = setup.simulation
    assert isinstance(race, Race)
    watching = plan.mode == "watch"
    token_file = TokenFile(plan.address, setup.name, watching)
    guest = RoomGuest(setup, token_file.claim(), wants_seat=not watching)
    dialler = Dialler(plan.address, plan.invite, LANES if plan.lanes is None else plan.lanes)
    call = Call(guest, dialler, plan.address, announce, private=bool(plan.invite), wait_s=plan.wait)
    link = Link(guest, dialler)
    return JoinedMatch(race, report, announce, link, player, call=call, token_file=token_file, watching=watching)
