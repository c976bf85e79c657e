"""A simulated network of Roommates, where any peer may call another's door."""

import math
from dataclasses import dataclass, field

from network import BOTH, DOWN, HOST, UP, Network, Weather, make_bot, setup
from toy import Toy, straight_run

from lockstep import Roommate, Terms
from lockstep.protocol.succession.calls import contact_of


@dataclass
class Wire:
    """One peer's call to one door. It has the caller's weather."""

    weather: Weather
    sender: bytes
    dials: int = 0
    connected_at: float = 0.0
    free_at: dict = field(default_factory=lambda: dict.fromkeys(BOTH, 0.0))


class Mesh(Network):
    def __init__(self, *arguments, by_code=False, **options):
        """By code, the front door leads to whoever took it last. By address, only ever to the first host."""
        super().__init__(*arguments, **options)
        self.by_code = by_code
        self.splits = []  # (from, until, the names on one side)
        self.walled = set()  # the names of those whose doors nobody can reach
        self._front = HOST
        self._wires = {}  # by the caller's name, then its route
        self._callers = {}  # by sender: the caller's name and route

    def split(self, peers, seconds=math.inf):
        self.splits.append((self.now, self.now + seconds, {self.node(peer).name for peer in peers}))

    def _door(self, route):
        if route:
            name = contact_of(route).encode()
            return None if name in self.walled else self.nodes.get(name)
        front = self.nodes.get(self._front)
        return front if front and getattr(front.peer, "keeps_front_door", True) else None

    def _path(self, source, to):
        if contact_of(to) is None:
            name, route = self._callers.get(to, (None, None))
            target, wire = self.nodes.get(name), self._wires.get(name, {}).get(route)
            path = (target, route, wire, DOWN) if target and wire and self._door(route) is source else None
        else:
            target, wire = self._door(to), self._wires.get(source.name, {}).get(to)
            path = (target, wire.sender, wire, UP) if target and wire else None
        if path is None:
            return None
        for start, end, side in self.splits:
            if start <= self.now < end and (source.name in side) != (target.name in side):
                return None
        return path

    def _tend(self, node, clock):
        peer = node.peer
        if not isinstance(peer, Roommate):
            calls = {b"": 0}
        else:
            calls = peer.calls
            if peer.wants_door and not node.has_door:
                node.has_door = True
                peer.set_contact(node.name.decode())
            if self.by_code and peer.host and node.last_host is not peer.host:
                node.last_host = peer.host
                self._front = node.name
        wires = self._wires.setdefault(node.name, {})
        for route in wires.keys() - calls.keys():
            del wires[route]
        for route, dials in calls.items():
            if route not in wires:
                wires[route] = Wire(node.weather, b"%d" % len(self._callers), dials - 1)
                self._callers[wires[route].sender] = node.name, route
            if wires[route].dials != dials:
                wires[route].dials = dials
                self._dial(wires[route])


def gather(mesh, people, seats=None, ticks=300, setups=None, decliners=()):
    """A host and its guests, with the will in everyone's hands. `setups` and `decliners` are by order of arrival."""
    seats = seats or people
    setups = {place: setup(name=f"p{place}") for place in range(people)} | (setups or {})
    terms = Terms(5, tick_limit=ticks, countdown_ticks=15, seats=seats)
    peers = [mesh.add(HOST, Roommate.hosting(setups[0], terms, max(seats - people, 0), make_bot))]
    for place in range(1, people):
        peer = Roommate.joining(setups[place], make_bot=make_bot, heir=place not in decliners)
        peers.append(mesh.add(b"guest %d" % place, peer))
        assert mesh.run(20, lambda: peers[-1].room)
    mesh.run(2)
    return peers


def begin(mesh, *peers):
    host = next(peer for peer in peers if peer.host)
    last = host.match.number if host.match else 0
    for peer in peers:
        peer.set_ready(True)
    assert mesh.run(40, lambda: host.host.can_start)
    host.host.start()
    assert mesh.run(20, lambda: all(peer.match and peer.match.number > last for peer in peers))


def assert_nothing_unsaid(matches):
    """Of any peers' copies of one match, each one's agreed ticks are the start of one straight run."""
    longest = max((match.timeline for match in matches), key=lambda timeline: timeline.ledger.agreed)
    states = straight_run(longest)
    checksums = [Toy().checksum(state) for state in states]
    for match in matches:
        ledger = match.ledger
        agreed = ledger.agreed
        assert list(ledger.checksums[: agreed + 1]) == checksums[: agreed + 1], "an agreed tick was unsaid"
        assert match.timeline.agreed_state == states[agreed]
        assert ledger.events_in(0, agreed) == longest.ledger.events_in(0, agreed)
        assert all(
            ledger.span(seat, 0, agreed) == longest.ledger.span(seat, 0, agreed) for seat in range(len(ledger.inputs))
        )
