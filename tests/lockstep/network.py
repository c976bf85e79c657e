"""A simulated star network, with the peers' clocks and the time that their steps take."""

import heapq
import itertools
import math
import random
from dataclasses import dataclass, field

from toy import Toy, straight_run

from lockstep import Guest, Host, RoomGuest, RoomHost, Setup, Terms

HOST = b"host"
UP, DOWN = "to the host", "from the host"
BOTH = (UP, DOWN)
HEADER_BYTES = 54 + 33 + 26  # TCP/IP and ZeroMQ, CURVE, and half an acknowledgement
OPEN_TRIPS, PRIVATE_TRIPS = 3, 5  # round trips before a new connection carries a message


@dataclass
class Weather:
    """One guest's link. It loses and reorders more than TCP can, as a redial may."""

    delay: float = 0.02  # each way
    jitter: float = 0.0
    loss: float = 0.0
    duplicates: float = 0.0
    stale: float = 0.0  # the share of packets that come seconds late
    outages: list = field(default_factory=list)  # (from, until), or (from, until, directions)
    bits_per_s: float = math.inf
    queue_s: float = 1.0
    handshake_trips: int = 0

    def outage(self, now, direction=None):
        for start, end, *directions in self.outages:
            if start <= now < end and (direction is None or not directions or direction in directions[0]):
                return start, end
        return None


@dataclass
class Node:
    name: bytes
    peer: object
    weather: Weather
    drift: float = 1.0
    step_s: float = 0.0  # the node hears nothing while it computes
    is_metered: bool = False  # it tells its match how long that was
    restlessness: float = 0.2  # the chance of a new input each tick
    frozen: tuple = (0, 0)
    program: object = None  # called with the peer after each of its turns
    deaf_to: object = None  # picks out messages that never reach it
    held: bytes = b"\0\0"
    wake_at: float = 0.0
    busy_until: float = 0.0
    connected_at: float = 0.0
    free_at: dict = field(default_factory=lambda: dict.fromkeys(BOTH, 0.0))
    inbox: list = field(default_factory=list)
    sent: int = 0
    has_door: bool = False  # these two are a Mesh's
    last_host: object = None
    matches: list = field(default_factory=list)  # every one that it has begun


def _steps(match):
    if match is None:
        return 0
    timeline = match.timeline
    return match.ledger.confirmed if timeline.predicts_cheaply else timeline.resimulated_ticks + timeline.shown_tick


class Network:
    def __init__(self, seed=0, weather=None, keep_log=True):
        self.rng = random.Random(seed)
        self.weather = weather or Weather()
        self.now = 0.0
        self.nodes = {}
        self.log = [] if keep_log else None
        self._events = []
        self._order = itertools.count()

    def add(self, name, peer, weather=None, **traits):
        node = self.nodes[name] = Node(name, peer, weather or self.weather, wake_at=self.now, **traits)
        self._dial(node)
        heapq.heappush(self._events, (self.now, next(self._order), node, None))
        return peer

    def node(self, peer):
        return next(node for node in self.nodes.values() if node.peer is peer)

    def kill(self, peer):
        del self.nodes[self.node(peer).name]

    def leave(self, peer):
        peer.leave(self.clock(peer))

    def clock(self, peer):
        return self.now * self.node(peer).drift

    def _dial(self, node):
        """TCP sends its first packet again after 1, 3 and 7 s. A redial cuts short a handshake that is under way."""
        weather = node.weather
        tries = (self.now + wait for wait in (0, 1, 3, 7, 15, 31))
        began = next((at for at in tries if not weather.outage(at)), math.inf)
        node.connected_at = began + weather.handshake_trips * 2 * weather.delay if weather.handshake_trips else 0

    def _is_open(self, guest, direction):
        weather = guest.weather
        if weather.outages and (outage := weather.outage(self.now, direction)):
            start, end = outage
            if weather.handshake_trips and guest.connected_at <= start and end < math.inf:
                retry_s = 0.2 + 2 * weather.delay  # TCP doubles its wait after each retry that fails
                guest.connected_at = start + retry_s * (2 ** math.ceil(math.log2((end - start) / retry_s + 1)) - 1)
            return False
        return self.now >= guest.connected_at

    def _path(self, source, to):
        """The node that gets it, whom that sees as the sender, the caller's end of the link, and the direction."""
        target = self.nodes.get(to or HOST)
        return target and (target, source.name, *((target, DOWN) if to else (source, UP)))

    def _tend(self, node, clock):
        if node.peer.wants_redial(clock):
            self._dial(node)

    def post(self, source, packets):
        chance = self.rng.random
        for to, data, urgent in packets:
            source.sent += len(data) * (1 + urgent)
            if self.log is not None:
                self.log.append(data)
            if not (path := self._path(source, to)):
                continue
            target, sender, guest, direction = path
            if not self._is_open(guest, direction) or (target.deaf_to and target.deaf_to(data)):
                continue
            weather = guest.weather
            arrivals = []
            for _ in range(1 + urgent):
                leaves = max(self.now, guest.free_at[direction]) + 8 * (len(data) + HEADER_BYTES) / weather.bits_per_s
                if leaves - self.now <= weather.queue_s:
                    guest.free_at[direction] = leaves
                    if chance() >= weather.loss:
                        late = 3 * chance() if chance() < weather.stale else 0
                        arrivals.append(leaves + weather.delay + chance() * weather.jitter + late)
            # The slower copy is nearly always ignored, so only some are delivered.
            for arrival in sorted(arrivals * 2)[:: 2 if chance() < weather.duplicates else 4]:
                heapq.heappush(self._events, (arrival, next(self._order), target, (sender, data)))

    def _turn(self, node):
        peer = node.peer
        clock = self.now * node.drift

        def read_input():
            if self.rng.random() < node.restlessness:
                node.held = self.rng.randbytes(2)
            return node.held

        for sender, data in node.inbox:
            peer.receive(sender, data, clock)
        node.inbox.clear()
        packets = peer.poll(clock, read_input)
        self._tend(node, clock)
        self.post(node, packets)
        match = getattr(peer, "match", None)
        before = _steps(match)
        new_frame = peer.simulate(clock)
        node.busy_until = self.now + max(0, min(_steps(match) - before, 12)) * node.step_s
        if new_frame and match and node.is_metered:
            match.simulated(node.busy_until * node.drift)
        if match and match not in node.matches:
            node.matches.append(match)
        if node.program:
            node.program(peer)
        self._wake(node, max(peer.due(clock) / node.drift, node.busy_until) + 1e-6)

    def _wake(self, node, time):
        if node.wake_at <= self.now or time < node.wake_at:
            node.wake_at = time
            heapq.heappush(self._events, (time, next(self._order), node, None))

    def run(self, seconds, until=lambda: False):
        """Returns whether `until` came true in time."""
        end = self.now + seconds
        events = self._events
        while events and events[0][0] <= end:
            self.now, _, node, packet = heapq.heappop(events)
            if self.nodes.get(node.name) is not node or (packet is None and self.now != node.wake_at):
                continue
            free_at = node.frozen[1] if node.frozen[0] <= self.now < node.frozen[1] else node.busy_until
            if self.now < free_at:
                if packet:
                    node.inbox.append(packet)
                self._wake(node, free_at)
            elif packet and not node.inbox:
                clock = self.now * node.drift
                node.peer.receive(*packet, clock)
                if node.peer.due(clock) <= clock:
                    self._wake(node, self.now + 1e-6)
            else:
                if packet:
                    node.inbox.append(packet)
                self._turn(node)
                if until():
                    return True
        self.now = end
        return False


def setup(game=None, **choices):
    return Setup(game or Toy(), {"game": "toy"}, **choices)


def pair(network, ticks=300, host=None, guest=None, seed=5):
    """The two-seat Host and Guest."""
    terms = Terms(seed, tick_limit=ticks, countdown_ticks=15)
    return network.add(HOST, Host(host or setup(), terms)), network.add(b"guest", Guest(guest or setup()))


def make_bot(terms, seat):
    return lambda state: bytes([0xB0 + seat, state[0] // 8 % 256])


def gather(network, seats, ticks=300, bots=0, setups=None, queue=True):
    """A host and enough guests to fill the seats, all in the room. `setups` are by seat."""
    setups = {seat: setup(name=f"p{seat}") for seat in range(seats)} | (setups or {})
    terms = Terms(5, tick_limit=ticks, countdown_ticks=15, seats=seats)
    peers = [network.add(HOST, RoomHost(setups[0], terms, bots, make_bot, queue))]
    for seat in range(1, seats - bots):
        peers.append(network.add(b"guest %d" % seat, RoomGuest(setups[seat])))
        assert network.run(20, lambda: peers[-1].room)
    return peers


def begin(network, host, *guests):
    """Everyone gets ready, and the host starts the next match."""
    last = host.match
    for peer in (host, *guests):
        peer.set_ready(True)
    assert network.run(20, lambda: host.can_start and not host.room.empty_seats)
    host.start()

    def begun():
        return host.match is not last and all(
            guest.match and guest.match.number == host.match.number for guest in guests
        )

    assert network.run(20, begun)


def ended(*peers):
    return lambda: all(peer.match and peer.match.outcome for peer in peers)


def assert_true_to_inputs(hosts, *others):
    """Each timeline's agreed ticks are those of a straight run of the host's log."""
    states = straight_run(hosts)
    checksums = [Toy().checksum(state) for state in states]
    for timeline in (hosts, *others):
        ledger = timeline.ledger
        agreed = ledger.agreed
        assert agreed <= hosts.ledger.agreed
        assert timeline.agreed_state == states[agreed]
        assert list(ledger.checksums[: agreed + 1]) == checksums[: agreed + 1]
        assert ledger.events_in(0, agreed) == hosts.ledger.events_in(0, agreed)
        for seat in range(len(ledger.inputs)):
            assert ledger.span(seat, 0, agreed) == hosts.ledger.span(seat, 0, agreed)
