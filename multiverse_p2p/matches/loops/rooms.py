"""From a plan to a room that is hosted or joined."""

from collections.abc import Callable

from lockstep import (
    Link,
    Listener,
    OnlineListener,
    RoomGuest,
    RoomHost,
    Setup,
    Tamper,
    Terms,
    new_invite,
    plain_name,
)

from ...drivers.bots import make_bot
from ...system.errors import MultiverseError
from ...worlds.race import Race
from ...worlds.state import State
from ...worlds.world import AnyWorld
from ..facts.choices import Choices
from ..facts.events import Announce
from ..facts.report import MatchReport
from ..facts.room import Invitation
from ..setup.lobby import list_room, public_ip, reachable_at
from ..setup.plan import Plan
from .contact import Contact
from .hosting import HostedMatch
from .joining import JoinedMatch
from .online import Player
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


def _listen(plan: Plan, host: RoomHost[State]) -> tuple[Listener, Invitation]:
    if plan.online:
        online = OnlineListener(host.knows, plan.relay, public_ip())
        return online, Invitation((), None, plan.world, online.code, plan.from_menu)
    invite = new_invite() if plan.invite == "" else plan.invite
    listener = Listener(plan.address, host.knows, invite)
    addresses = reachable_at(plan.address._replace(port=listener.port))
    return listener, Invitation(addresses, invite, plan.world, from_menu=plan.from_menu)


def host_room(
    plan: Plan,
    setup: Setup[State],
    player: Player,
    choices: Choices,
    seed: int,
    report: MatchReport,
    announce: Announce,
) -> HostedMatch:
    race = setup.simulation
    assert isinstance(race, Race)

    def seat_bot(terms: Terms, seat: int) -> Callable[[State], bytes]:
        bot = make_bot(race.world, seat, match.choices.bot, terms.seed)
        return lambda state: bot(state).to_bytes()

    # With no window and one race, a player who found no seat would wait for nothing.
    queue = not plan.headless or choices.races > 1
    try:
        host = RoomHost(setup, choices.terms(seed, plan.ticks or 0), choices.bots, seat_bot, queue)
    except ValueError as error:
        raise MultiverseError(str(error)) from error
    listener, invitation = _listen(plan, host)
    announce(invitation)
    listing = None if invitation.code or invitation.room_code else list_room(listener.address)
    link = Link(host, listener)
    match = HostedMatch(race, report, announce, link, player, choices=choices, invitation=invitation, listing=listing)
    return match


def join_room(
    contact: Contact, setup: Setup[State], player: Player, report: MatchReport, announce: Announce
) -> JoinedMatch:
    race = setup.simulation
    assert isinstance(race, Race)
    watching = contact.plan.mode == "watch"
    token_file = TokenFile(contact.room, setup.name, watching)
    link = Link(RoomGuest(setup, token_file.claim(), wants_seat=not watching), contact.dialler)
    return JoinedMatch(race, report, announce, link, player, contact=contact, token_file=token_file, watching=watching)
