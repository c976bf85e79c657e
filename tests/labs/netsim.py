"""Seeded evenings of a toy game on a simulated network. One seed picks the seats, every link and every fault.

    python tests/labs/netsim.py 10000          # seeds 0 to 9,999
    python tests/labs/netsim.py 1 --first 73   # one of them again

Whatever goes wrong, every peer must end, on a state of a straight run of the host's log, and no two may name
different winners. Each story also says what more must hold.
"""

import argparse
import collections
import math
import random
import sys
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lockstep"))
from network import (
    BOTH,
    DOWN,
    HOST,
    OPEN_TRIPS,
    PRIVATE_TRIPS,
    UP,
    Network,
    Weather,
    assert_true_to_inputs,
    make_bot,
    setup,
)
from toy import Cheap, Faulty, flip_once

from lockstep import Ending, EventKind, Parting, RoomGuest, RoomHost, Senders, Terms
from lockstep.protocol import codec, wire

SEATS = (2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 6, 7, 8)
SHORT_GIVE_UP_S = 5  # where the story is that peers do give up; the wait is dear to simulate
PATIENCE_S = 90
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


def winner(match):
    if match.outcome.ending is Ending.FINISHED:
        return match.timeline.agreed_state[1] % len(match.occupants)
    return match.outcome.forfeit_winner


class Evening:
    def __init__(self, seed, tale):
        self.rng = rng = random.Random(seed)
        self.network = Network(seed, keep_log=False)
        self.tale = tale
        self.seats = max(rng.choice(SEATS), tale.least_seats)
        self.bots = rng.choice((0, 0, rng.randint(0, self.seats - tale.least_seats)))
        self.people = self.seats - self.bots
        self.game = rng.choice((Faulty, Cheap))
        self.terms = Terms(
            seed, {}, rng.randrange(30, 90), rng.choice((0, 10)), 0, self.seats, rng.randbytes(seed % 99)
        )
        self.everyone = []  # the nodes, dead ones too
        self.planted_desyncs = False
        self.host = None
        self.guests = []

    def weather(self):
        rng = self.rng
        weather = Weather(rng.uniform(0, 0.12), rng.choice((0, 0.01)), rng.choice((0, 0.05)), rng.random() / 4)
        weather.handshake_trips = rng.choice((OPEN_TRIPS, PRIVATE_TRIPS))
        if not self.tale.calm:
            weather.jitter = rng.choice((0, 0.01, 0.1))
            weather.loss = rng.choice((0, 0.05, 0.05, 0.3))
            weather.stale = rng.choice((0, 0.1))
            weather.bits_per_s = rng.choice((math.inf, math.inf, 1e6, 256e3))
            starts = [self.network.now + rng.uniform(0, 6) for _ in range(rng.choice((0, 0, 1, 3)))]
            weather.outages = [
                (start, start + rng.choice((0.15, 0.15, 0.5, 2)), rng.choice((BOTH, BOTH, [UP], [DOWN])))
                for start in starts
            ]
        return weather

    def setup(self, game=None, **choices):
        rng = self.rng
        step_s = rng.choice((0.002, 0.004) if self.tale.calm else (0.002, 0.004, 0.004, 0.02, 0.04))
        choices = {"step_s": step_s, "input_delay": rng.choice((None, None, 0, 4))} | choices
        return setup(game or self.game(), give_up_s=self.tale.give_up_s, name=f"p{len(self.everyone)}", **choices)

    def add(self, peer, weather=None, **traits):
        name = b"%d" % len(self.everyone) if self.everyone else HOST
        drift = self.rng.uniform(0.98, 1.02)
        traits = {"drift": drift, "step_s": peer.setup.step_s, "restlessness": self.rng.choice((0.1, 1))} | traits
        self.network.add(name, peer, weather or self.weather(), **traits)
        self.everyone.append(self.network.nodes[name])
        return peer

    def open(self, setups=None, weather=None, queue=True, absent=0):
        """The host, and guests for all the seats but `absent`. `setups` are by order of arrival, the host's first."""
        setups = setups or {}
        self.host = self.add(RoomHost(setups.get(0) or self.setup(), self.terms, self.bots, make_bot, queue))
        for index in range(1, self.people - absent):
            self.guests.append(self.add(RoomGuest(setups.get(index) or self.setup()), weather and replace(weather)))

    def watcher(self):
        return self.add(RoomGuest(self.setup(step_s=0.002), wants_seat=False))

    def run(self, until, what):
        assert until() or self.network.run(PATIENCE_S, until), f"hang: {what}"

    def start(self):
        host = self.host
        last = host.match
        for peer in (host, *self.guests):
            peer.set_ready(True)

        def begun():
            if host.can_start and not host.room.empty_seats:
                host.start()
            return host.match is not last

        self.run(begun, "the match never began")
        seated = {occupant.member for occupant in host.match.occupants}
        players = [guest for guest in self.guests if guest.member in seated]
        self.run(lambda: all(guest.match and guest.match.number == host.match.number for guest in players), "no pulse")

    def play_a_while(self):
        tick = self.rng.randrange(1, self.terms.tick_limit - 25)
        self.run(lambda: self.host.match.tick >= tick or self.host.match.outcome, "the match stalled")

    def finish(self):
        """Until every peer that is still running has ended every match that it was told of."""
        host = self.host

        def over():
            return host.match.outcome and all(
                (node.peer.match is None or node.peer.match.outcome) and not self.is_owed_a_match(node.peer)
                for node in self.network.nodes.values()
            )

        self.run(over, "not everyone ended")

    def is_owed_a_match(self, peer):
        if peer is self.host or peer.parting or peer.member is None:
            return False
        return self.host.match.attendee(peer.member) and (not peer.match or peer.match.number != self.host.match.number)

    def expect_finished(self, peers=None):
        for peer in peers or (self.host, *self.guests):
            assert (peer.match.outcome.ending, peer.match.outcome.tick) == (Ending.FINISHED, self.terms.tick_limit)

    def expect_no_winner(self):
        assert {winner(node.peer.match) for node in self.network.nodes.values() if node.peer.match} == {None}

    def check(self):
        hosts = {match.number: match for match in self.everyone[0].matches}
        for number, match in hosts.items():
            copies = [copy for node in self.everyone for copy in node.matches if copy.number == number]
            assert_true_to_inputs(match.timeline, *(copy.timeline for copy in copies))
            ended = [copy for copy in copies if copy.outcome]
            assert all(copy.outcome.tick == copy.ledger.agreed for copy in ended)
            assert len({winner(copy) for copy in ended} - {None}) <= 1, "two winners"
            assert self.planted_desyncs or not any(copy.repairs.desyncs for copy in copies), "a false desync"
        assert all(match.number in hosts for node in self.everyone for match in node.matches), "a match with no host"
        return len(hosts)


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


def play(seed, story_name=None):
    """Returns the story's name, the seats, and how many matches it had."""
    tales = [tale for tale in STORIES if story_name in (None, tale.__name__)]
    tale = tales[seed % len(tales)]
    evening = Evening(seed, tale)
    try:
        tale(evening)
        return tale.__name__, evening.seats, evening.check()
    except Exception as error:
        raise AssertionError(f"seed {seed} ({tale.__name__}, {evening.seats} seats) failed: {error!r}") from error


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seeds", type=int)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--story", choices=sorted({tale.__name__ for tale in STORIES}), help="default: all, in turn")
    args = parser.parse_args()
    matches = collections.Counter()
    failures = 0
    for seed in range(args.first, args.first + args.seeds):
        try:
            _, seats, count = play(seed, args.story)
            matches[seats] += count
        except AssertionError as error:
            failures += 1
            print(error, flush=True)
        if (seed + 1) % 500 == 0:
            print(f"through seed {seed}: {matches.total()} matches, {failures} failures", flush=True)
    print(f"{args.seeds - failures} of {args.seeds} seeds passed, in {time.process_time():.0f} s of CPU")
    print(f"{matches.total()} matches; by seats, {dict(sorted(matches.items()))}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
