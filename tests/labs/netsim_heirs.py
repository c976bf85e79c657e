"""Seeded evenings in a room that outlives its host. Their order decides what a seed plays.

Whatever happens, everyone ends, no agreed tick is unsaid, no two name different winners, and each event is logged
once or its sender is told. Players who stay connected to a majority must finish the match.
"""

from dataclasses import replace

from mesh import Mesh, assert_nothing_unsaid
from netsim_evening import Evening, winner
from network import make_bot
from toy import flip_once

from lockstep import Roommate, Senders
from lockstep.protocol.succession.electorate import elects

GIVE_UP_S = 20
STORIES = []


def story(weight=1, least_seats=2, calm=False):
    def register(function):
        function.calm = calm
        function.give_up_s = GIVE_UP_S
        function.least_seats = least_seats
        function.evening = HeirsEvening
        STORIES.extend([function] * weight)
        return function

    return register


class HeirsEvening(Evening):
    def __init__(self, seed, tale):
        super().__init__(seed, tale)
        rng = self.rng
        self.network = Mesh(seed, keep_log=False, by_code=rng.random() < 0.5)
        self.seats = max(rng.choice((2, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 6, 7, 8)), tale.least_seats)
        self.bots = rng.choice((0, 0, rng.randint(0, self.seats - tale.least_seats)))
        self.people = self.seats - self.bots
        rate = rng.choice((10, 10, 10, 30))  # the protocol's waits are in seconds, and a tick is dear to simulate
        self.terms = replace(self.terms, seats=self.seats, tick_rate=rate, tick_limit=rng.randrange(rate * 2, rate * 4))
        self.peers = []
        self.sent = []  # each accepted event, with its sender and match
        self.majorities = 0  # the times that a connected majority had to finish

    def open(self, faults=None):
        faults = faults or {}
        host = Roommate.hosting(self.setup(**faults.get(0, {})), self.terms, self.bots, make_bot)
        self.host = self.add(host)
        self.peers = [host]
        host.host.set_senders(Senders.EVERYONE)
        for place in range(1, self.people):
            heir = self.rng.random() < 0.85
            self.peers.append(self.add(Roommate.joining(self.setup(**faults.get(place, {})), "", True, make_bot, heir)))
        self.run(lambda: all(peer.room for peer in self.peers), "they never gathered")

    def watcher(self):
        return self.add(Roommate.joining(self.setup(step_s=0.002), wants_seat=False))

    def start(self):
        """Whoever is the host does."""
        numbers = [peer.match.number if peer.match else 0 for peer in self.peers]

        def begun():
            if all(peer.match and peer.match.number > last for peer, last in zip(self.peers, numbers, strict=True)):
                return True
            for peer, last in zip(self.peers, numbers, strict=True):
                if not (peer.match and peer.match.number > last):
                    peer.set_ready(True)
                    host = peer.host
                    if (
                        host
                        and host.can_start
                        and sum(one.seat is not None for one in host.room.members) >= len(numbers)
                    ):
                        host.start()
            return False

        self.run(begun, "the match never began")

    def play_a_while(self):
        match = self.peers[0].match
        tick = match.tick + self.rng.randrange(0, self.terms.tick_limit // 2)
        if self.rng.random() < 0.1:
            tick = self.terms.tick_limit + self.rng.randrange(4)
        self.run(lambda: self.peers[0].match.tick >= tick or self.peers[0].match.outcome, "the match stalled")

    def speak(self):
        for peer in self.peers:
            data = b"%d" % len(self.sent)
            if self.rng.random() < 0.5 and peer.send_event(data):
                self.sent.append((peer, peer.match.number, data))

    def sitting_host(self):
        self.run(lambda: any(peer.host for peer in self.peers), "nobody is the host")
        return max((peer for peer in self.peers if peer.host), key=lambda peer: peer.host.reign)

    def can_elect(self, group, lost=()):
        """Whether these are a majority with an heir among them, by every will that they or the lost ones hold."""
        members = {peer.member for peer in group}
        wills = [will for peer in (*group, *lost) if (will := (peer.host or peer.guest).will)]
        holders = {peer.member for peer in group if (peer.host or peer.guest).will and peer.room.heirs}
        return bool(holders) and all(
            elects(holders, will.electorates) and holders & members & set(will.heirs) for will in wills
        )

    def crash(self, peer):
        self.network.kill(peer)
        self.peers.remove(peer)

    def finish(self, must=()):
        """Everyone ends, and `must` at the finish."""
        nodes = self.network.nodes.values()
        self.run(lambda: all(not node.peer.match or node.peer.match.outcome for node in nodes), "not everyone ended")
        if must and self.seats > 2:
            self.majorities += 1
            self.expect_finished(must)

    def check(self):
        numbers = {match.number for node in self.everyone for match in node.matches}
        for number in numbers:
            copies = [copy for node in self.everyone for copy in node.matches if copy.number == number]
            assert_nothing_unsaid(copies)
            assert len({winner(copy) for copy in copies if copy.outcome} - {None}) <= 1, "two winners"
            assert self.planted_desyncs or not any(copy.repairs.desyncs for copy in copies), "a false desync"
        for peer, number, data in self.sent:
            match = [
                copy for node in self.everyone if node.peer is peer for copy in node.matches if copy.number == number
            ][-1]
            logged = [event.data for event in match.ledger.events_in(0, match.ledger.agreed)].count(data)
            assert not match.outcome or logged + peer.lost_events.count(data) == 1, "an event was lost or doubled"
        return len(numbers)


def under_way(evening, **options):
    evening.open(**options)
    if evening.rng.random() < 0.2:
        evening.watcher()
    evening.start()
    evening.play_a_while()
    evening.speak()
    evening.network.run(evening.rng.choice((0, 0.03, 0.1)))
    return evening.sitting_host()


def lose(evening, host):
    """Returns those who must finish."""
    evening.crash(host)
    return list(evening.peers) if evening.can_elect(evening.peers, [host]) else []


@story(weight=3)
def the_host_crashes(evening):
    must = lose(evening, under_way(evening))
    evening.speak()
    evening.finish(must)


@story(weight=2)
def the_host_leaves(evening):
    host = under_way(evening)
    evening.network.leave(host)
    evening.speak()
    evening.run(lambda: host.settled(evening.network.clock(host)), "it never got away")
    evening.crash(host)
    taken_over = any(peer.host for peer in evening.peers) and host.guest and host.guest.parting
    evening.finish(list(evening.peers) if taken_over else [])


@story(weight=2, calm=True, least_seats=3)
def the_host_leaves_on_fair_links(evening):
    evening.open()
    evening.network.run(1.5)
    evening.start()
    evening.play_a_while()
    host = evening.sitting_host()
    has_heir = bool(host.room.heirs)
    evening.network.leave(host)
    evening.run(lambda: host.settled(evening.network.clock(host)), "it never got away")
    evening.crash(host)
    evening.finish(list(evening.peers) if has_heir else [])


@story(weight=2)
def the_host_freezes_and_wakes(evening):
    node = evening.network.node(under_way(evening))
    node.frozen = (evening.network.now, evening.network.now + evening.rng.uniform(2, 5))
    evening.finish(list(evening.peers))


@story(weight=2, least_seats=3)
def the_host_crashes_and_comes_back(evening):
    host = under_way(evening)
    evening.network.by_code = True
    must = lose(evening, host)
    evening.network.run(evening.rng.uniform(0, 4))
    again = evening.add(Roommate.joining(host.setup, host.token, make_bot=make_bot))
    if must:
        evening.run(lambda: again.room, "it was not let back in")
        assert again.member == host.member
        evening.run(lambda: again.match or not again.room.playing, "it was not shown the match")
        assert again.match is None or again.match.seat == host.match.seat
    evening.finish(must)


@story(weight=2, least_seats=5)
def an_heir_crashes_as_it_takes_over(evening):
    host = under_way(evening)
    if evening.rng.random() < 0.5:
        evening.network.leave(host)
        evening.network.run(evening.rng.uniform(0, 0.4))
    closes = host.host and host.match.outcome
    if lose(evening, host) and not closes:
        has_won = evening.rng.random() < 0.5

        def heirs():
            pledged = {peer.guest.pledged_to for peer in evening.peers if peer.guest and not has_won}
            return [peer for peer in evening.peers if peer.host or peer.member in pledged]

        evening.run(lambda: heirs() or all(peer.guest.parting for peer in evening.peers), "nobody stood")
        if heirs():
            heir = heirs()[0]
            evening.network.run(evening.rng.choice((0, 0.05, 0.2, 0.6)))
            evening.crash(heir)
            evening.finish(list(evening.peers) if evening.can_elect(evening.peers, [host, heir]) else [])
    evening.finish()


@story(weight=3, least_seats=3)
def the_room_is_split_and_heals(evening):
    rng = evening.rng
    under_way(evening)
    for _ in range(rng.choice((1, 1, 2, 3))):
        seconds = rng.uniform(1, 5)
        evening.network.split(rng.sample(evening.peers, rng.randrange(1, evening.people)), seconds)
        evening.speak()
        evening.network.run(rng.uniform(0.5, seconds))
    evening.finish(list(evening.peers))


@story(least_seats=3)
def the_room_is_split_for_good(evening):
    host = under_way(evening)
    away = evening.rng.sample(
        [peer for peer in evening.peers if peer is not host], evening.rng.randrange(1, evening.people)
    )
    near = [peer for peer in evening.peers if peer not in away]
    evening.network.split(away)
    wills = [will for peer in evening.peers if (will := (peer.host or peer.guest).will)]
    members = {peer.member for peer in near}
    has_half = all(2 * len(members & set(voters)) >= len(voters) for will in wills for voters in will.electorates)
    has_witness = len(near) > 1
    must = near if has_half and has_witness else away if evening.can_elect(away, [host]) else []
    evening.finish(must)


@story(least_seats=3)
def a_state_is_damaged_around_the_change(evening):
    evening.planted_desyncs = True
    fault = {"tamper": flip_once(evening.rng.randint(1, evening.terms.tick_limit))}
    evening.finish(lose(evening, under_way(evening, faults={evening.rng.randrange(evening.people): fault})))


@story(least_seats=4)
def a_guest_restarts_as_the_host_goes(evening):
    host = under_way(evening)
    guest = evening.rng.choice([peer for peer in evening.peers if peer is not host])
    evening.crash(guest)
    evening.peers.append(evening.add(Roommate.joining(guest.setup, guest.token, make_bot=make_bot)))
    evening.network.run(evening.rng.uniform(0.5, 2))
    evening.crash(host)
    evening.finish()


@story(weight=2, least_seats=3, calm=True)
def the_host_goes_between_matches(evening):
    rng = evening.rng
    evening.terms = replace(evening.terms, tick_limit=evening.terms.tick_rate)
    evening.open()
    evening.start()
    evening.finish(list(evening.peers))
    host = evening.sitting_host()
    host.host.set_notes({"points": "10 6 3"})
    evening.run(lambda: all(peer.room.notes for peer in evening.peers), "no notes")
    if rng.random() < 0.5:
        evening.network.leave(host)
        evening.run(lambda: host.settled(evening.network.clock(host)), "it never got away")
    if not lose(evening, host) or (host.host and any(peer.guest.parting for peer in evening.peers)):
        return
    heir = evening.sitting_host()
    heir.host.remove(host.member)
    evening.start()
    evening.finish(list(evening.peers))
    assert {(peer.room.notes["points"], peer.room.migrations) for peer in evening.peers} == {("10 6 3", 1)}
