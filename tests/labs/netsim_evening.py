"""One seeded evening of netsim.py: its peers and links, and what must hold whatever its story."""

import math
import random
from dataclasses import replace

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
from toy import Cheap, Faulty

from lockstep import Ending, RoomGuest, RoomHost, Terms

SEATS = (2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 6, 7, 8)
PATIENCE_S = 90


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
