"""From a plan to a room that is hosted or joined."""

from collections.abc import Callable
from dataclasses import replace

from lockstep import (
    Link,
    Listener,
    OnlineListener,
    Roommate,
    Setup,
    Switchboard,
    Tamper,
    Terms,
    new_invite,
    plain_name,
)

from ...drivers.bots import make_bot
from ...system.errors import MultiverseError
from ...worlds.loading import model_facts
from ...worlds.race import Race
from ...worlds.state import State
from ...worlds.world import AnyWorld
from ..facts.choices import Choices
from ..facts.events import Announce
from ..facts.report import MatchReport
from ..setup.lobby import public_ip
from ..setup.plan import Plan
from .contact import Call, Contact
from .doorway import Doorway
from .online import Membership, OnlineMatch, Player
from .room_facts import choices_in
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
    facts = model_facts(world.bundle) | {"world": world.bundle.identity}
    if world.abilities.exact:
        facts["world signature"] = world.bundle.signature
    if plan.mode != "watch":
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


def _bots(race: Race, peer: Callable[[], Roommate[State]]) -> Callable[[Terms, int], Callable[[State], bytes]]:
    """Of the strength that the room's choices give, whoever is its host by then."""

    def seat_bot(terms: Terms, seat: int) -> Callable[[State], bytes]:
        room = peer().room
        assert room
        bot = make_bot(race.world, seat, choices_in(room).bot, terms.seed)
        return lambda state: bot(state).to_bytes()

    return seat_bot


def _listen(plan: Plan, peer: Roommate[State]) -> tuple[Listener, Plan]:
    """The plan that it returns has the code, or the port and the invite, that the room has got."""
    if plan.online:
        online = OnlineListener(peer.knows, plan.relay, public_ip())
        return online, replace(plan, code=online.code)
    invite = new_invite() if plan.invite == "" else plan.invite
    listener = Listener(plan.address, peer.knows, invite)
    return listener, replace(plan, address=plan.address._replace(port=listener.port), invite=invite)


def host_room(
    plan: Plan,
    setup: Setup[State],
    player: Player,
    choices: Choices,
    seed: int,
    report: MatchReport,
    announce: Announce,
) -> OnlineMatch:
    race = setup.simulation
    assert isinstance(race, Race)
    # With no window and one race, a player who found no seat would wait for nothing.
    queue = not plan.headless or choices.races > 1
    try:
        terms = choices.terms(seed, plan.ticks or 0)
        peer: Roommate[State] = Roommate.hosting(
            setup, terms, choices.bots, _bots(race, lambda: peer), queue, not plan.no_heir
        )
    except ValueError as error:
        raise MultiverseError(str(error)) from error
    listener, plan = _listen(plan, peer)
    switchboard = Switchboard(peer, listener)
    membership = Membership(Link(peer, switchboard), Doorway(plan, peer, switchboard), TokenFile(setup.name, False))
    match = OnlineMatch(race, report, announce, player, membership, seats=(0,))
    match.open_room(choices)
    return match


def join_room(
    contact: Contact, setup: Setup[State], player: Player, report: MatchReport, announce: Announce
) -> OnlineMatch:
    race = setup.simulation
    assert isinstance(race, Race)
    plan = contact.plan
    watching = plan.mode == "watch"
    token_file = TokenFile(setup.name, watching)
    token = token_file.claim(contact.room)
    peer: Roommate[State] = Roommate.joining(setup, token, not watching, _bots(race, lambda: peer), not plan.no_heir)
    assert peer.guest
    switchboard = Switchboard(peer, contact.dialler)
    call = Call(peer.guest, contact.dialler, contact, announce)
    membership = Membership(Link(peer, switchboard), Doorway(plan, peer, switchboard), token_file, call)
    return OnlineMatch(race, report, announce, player, membership, seats=(0, 1) if watching else (1,))
