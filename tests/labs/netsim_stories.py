"""What may go wrong in an evening of netsim.py, and what more must then hold. Their order decides what a seed plays."""

import math
from dataclasses import replace

from network import (
    BOTH,
    DOWN,
    HOST,
    OPEN_TRIPS,
    PRIVATE_TRIPS,
    UP,
    Weather,
)
from toy import flip_once

from lockstep import Ending, EventKind, Parting, RoomGuest, Senders
from lockstep.protocol import codec, wire

SHORT_GIVE_UP_S = 5  # where the story is that peers do give up; the wait is dear to simulate
STORIES = []


def story(weight=1, calm=False, give_up_s=30, least_seats=2):
    """A calm story has links that are slow and lossy, but have no outages or stale packets of their own."""

    def register(function):
        function.calm = calm
        function.give_up_s = give_up_s
        function.least_seats = least_seats
        STORIES.extend([function] * weight)
        return function

    return register


@story(weight=4)
def bad_links_alone(evening):
    evening.open()
    evening.host.set_senders(Senders.EVERYONE)
    evening.start()
    evening.play_a_while()
    if evening.rng.random() < 0.5:
        evening.watcher()
    for peer in (evening.host, *evening.guests):
        peer.send_event(evening.rng.randbytes(3))
    evening.finish()
    evening.expect_finished()


@story(weight=3)
def a_passing_or_repeatable_fault(evening):
    rng = evening.rng
    tick = rng.randint(1, evening.terms.tick_limit)
    fault = rng.choice(({"tamper": flip_once(tick)}, {"game": evening.game({tick})}))
    evening.planted_desyncs = True
    evening.open({rng.randrange(evening.people): evening.setup(**fault)})
    evening.start()
    evening.finish()
    evening.expect_finished()
    assert evening.host.match.repairs.desyncs <= 2 * len(evening.guests)


@story(calm=True)
def a_persistent_fault(evening):
    culprit = evening.rng.randrange(evening.people)
    evening.planted_desyncs = True
    evening.open({culprit: evening.setup(evening.game(range(evening.rng.randint(1, 20), 999)))})
    evening.start()
    evening.finish()
    peers = [evening.host, *evening.guests]
    assert peers.pop(culprit).match.outcome.ending is Ending.DESYNC
    if culprit and evening.seats > 2:
        evening.expect_finished(peers)
    else:
        evening.expect_no_winner()


@story(weight=2)
def a_crash_and_a_return(evening):
    evening.open()
    evening.start()
    evening.play_a_while()
    crashed = evening.guests.pop(evening.rng.randrange(len(evening.guests)))
    evening.network.kill(crashed)
    evening.network.run(evening.rng.uniform(0, 2))
    evening.guests.append(evening.add(RoomGuest(crashed.setup, crashed.token)))
    evening.run(lambda: evening.guests[-1].match, "it was not let back in")
    evening.finish()
    evening.expect_finished()
    assert evening.guests[-1].match.seat == crashed.match.seat


@story(calm=True, least_seats=3)
def a_guest_vanishes(evening):
    evening.open()
    evening.start()
    evening.play_a_while()
    evening.network.kill(evening.guests.pop())
    began = evening.network.now
    tick = evening.host.match.tick
    evening.run(lambda: evening.host.match.ledger.agreed > tick + 20, "the others never went on")
    assert evening.network.now - began < 3.5
    evening.finish()
    evening.expect_finished()
    assert EventKind.AWAY in [event.kind for event in evening.host.match.events]


@story(weight=2)
def a_short_freeze(evening):
    evening.open()
    evening.start()
    evening.play_a_while()
    now = evening.network.now
    evening.rng.choice(evening.everyone).frozen = (now, now + evening.rng.uniform(0.5, 3))
    evening.finish()
    evening.expect_finished()


@story(calm=True, give_up_s=SHORT_GIVE_UP_S)
def the_host_freezes_for_too_long(evening):
    evening.open()
    evening.start()
    evening.play_a_while()
    network = evening.network
    network.nodes[HOST].frozen = (network.now, network.now + SHORT_GIVE_UP_S + 1.5)
    network.run(evening.rng.uniform(1.5, SHORT_GIVE_UP_S + 1))
    for guest in evening.guests:  # as a program does when its player, or its match, gives up
        network.leave(guest)
    evening.finish()
    evening.expect_no_winner()


@story(calm=True, give_up_s=SHORT_GIVE_UP_S)
def the_host_is_cut_off_one_way(evening):
    evening.open()
    evening.start()
    evening.play_a_while()
    directions = evening.rng.choice(([UP], [DOWN], BOTH))
    for node in evening.everyone:
        node.weather.handshake_trips = 0  # so that the other way stays open
        node.weather.outages.append((evening.network.now, math.inf, directions))
    evening.finish()
    evening.expect_no_winner()


@story(weight=2)
def some_leave_at_about_the_same_time(evening):
    rng = evening.rng
    evening.open()
    evening.start()
    evening.play_a_while()
    leavers = rng.sample([evening.host, *evening.guests], rng.choice((1, 2, 2)))
    for peer in leavers:
        evening.network.leave(peer)
        evening.network.run(rng.choice((0, 0, 0.05)))
    evening.finish()
    for peer in (evening.host, *evening.guests):
        outcome = peer.match.outcome
        assert outcome.forfeit_winner is None or outcome.leaver in [leaver.match.seat for leaver in leavers]


@story(calm=True)
def an_outage_on_a_long_link(evening):
    rng = evening.rng
    evening.terms = replace(evening.terms, tick_limit=40)
    evening.open(weather=Weather(rng.uniform(0.15, 0.3), handshake_trips=rng.choice((OPEN_TRIPS, PRIVATE_TRIPS))))
    evening.start()
    evening.play_a_while()
    now = evening.network.now
    rng.choice(evening.everyone[1:]).weather.outages = [(now, now + rng.choice((2, 5)))]
    evening.finish()
    evening.expect_finished()


@story(calm=True)
def a_narrow_link(evening):
    evening.seats = evening.people = 2
    evening.bots = 0
    evening.terms = replace(evening.terms, tick_limit=200, seats=2)
    evening.open(weather=Weather(evening.rng.uniform(0.01, 0.06), bits_per_s=64e3, handshake_trips=PRIVATE_TRIPS))
    evening.start()
    evening.run(lambda: evening.host.match.tick >= 110, "the match stalled")
    began = evening.network.now
    evening.run(lambda: evening.host.match.tick >= 200, "the match stalled")
    assert 90 / (evening.network.now - began) > 27, "it is slow"
    evening.finish()
    evening.expect_finished()


@story(calm=True)
def a_caller_gives_up_and_comes_again(evening):
    rng = evening.rng
    evening.open(queue=False, absent=1)
    welcome_is_lost = rng.random() < 0.5
    deaf_to = (lambda data: isinstance(codec.decode(data), wire.Welcome)) if welcome_is_lost else None
    first = evening.add(RoomGuest(evening.setup()), deaf_to=deaf_to)
    evening.network.run(rng.uniform(0.5, 2))
    if rng.random() < 0.5:
        evening.network.leave(first)
        evening.network.run(0.7)
    evening.network.kill(first)
    evening.network.run(0.8)
    evening.guests.append(evening.add(RoomGuest(evening.setup())))
    evening.start()
    evening.finish()
    evening.expect_finished()


@story(weight=2)
def the_room_changes_between_matches(evening):
    rng = evening.rng
    evening.terms = replace(evening.terms, tick_limit=30)
    evening.open()
    evening.start()
    newcomer = evening.watcher()
    evening.finish()
    evening.expect_finished()
    leaver = evening.guests.pop(rng.randrange(len(evening.guests)))
    change = rng.choice(("leaves", "is removed", "watches"))
    if change == "leaves":
        evening.network.leave(leaver)
    elif change == "is removed":
        evening.host.remove(leaver.member)
    else:
        leaver.set_wants_seat(False)
    newcomer.set_wants_seat(True)
    evening.guests.append(newcomer)
    evening.terms = replace(evening.terms, seed=rng.randrange(99), tick_limit=35, document=rng.randbytes(500))
    evening.host.set_terms(evening.terms)
    evening.start()
    evening.finish()
    evening.expect_finished()
    assert newcomer.match.seat is not None and newcomer.match.timeline.terms == evening.terms
    assert change == "watches" or len(evening.network.node(leaver).matches) == 1
    assert (
        leaver.parting
        in {"leaves": (Parting.LEFT, None), "is removed": (Parting.REMOVED, None), "watches": (None,)}[change]
    )


@story(calm=True)
def a_start_crosses_a_leave(evening):
    evening.open()
    host = evening.host
    for peer in (host, *evening.guests):
        peer.set_ready(True)
    evening.run(lambda: host.can_start and not host.room.empty_seats, "they never got ready")
    evening.network.leave(evening.guests.pop())
    host.start()
    evening.run(lambda: not host.starting, "the start was never called off")
    assert host.match is None, "a match with nobody"
    evening.guests.append(evening.add(RoomGuest(evening.setup())))
    evening.start()
    evening.finish()
    evening.expect_finished()
