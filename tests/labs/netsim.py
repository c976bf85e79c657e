"""Seeded matches on a simulated network. `python tests/labs/netsim.py 10000` runs that many."""

import heapq
import itertools
import random
import sys
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lockstep"))
from toy import Faulty, Toy, flip_once, straight_run

from lockstep import Ending, Guest, Host, Setup, Spectator, Terms

HOST = b"host"


@dataclass
class Weather:
    delay: float = 0.02
    jitter: float = 0.0
    loss: float = 0.0
    duplicates: float = 0.0
    stale: float = 0.0  # share of packets that come again seconds later
    outages: list = field(default_factory=list)  # (from, until)


@dataclass
class Node:
    peer: object
    drift: float = 1.0
    step_s: float = 0.0  # the node hears nothing while it computes
    restlessness: float = 0.2  # chance of a new input each tick
    frozen: tuple = (0, 0)
    held: bytes = b"\0\0"
    wake_at: float = 0.0
    busy_until: float = 0.0
    inbox: list = field(default_factory=list)
    sent: int = 0


class Network:
    def __init__(self, seed=0, weather=None):
        self.rng, self.weather, self.now = random.Random(seed), weather or Weather(), 0.0
        self.nodes, self.log, self._events, self._order = {}, [], [], itertools.count()

    def add(self, name, peer, **traits):
        self.nodes[name] = Node(peer, wake_at=self.now, **traits)
        self._at(self.now, name)
        return peer

    def _at(self, time, name, packet=None):
        heapq.heappush(self._events, (time, next(self._order), name, packet))

    def post(self, sender, packets):
        rng, weather = self.rng, self.weather
        for to, data, urgent in packets:
            self.log.append(data)
            copies = 1 + urgent
            self.nodes[sender].sent += len(data) * copies
            if any(start <= self.now < end for start, end in weather.outages):
                continue
            for _ in range(copies + (rng.random() < weather.duplicates)):
                if rng.random() >= weather.loss:
                    late = rng.uniform(0, 3) if rng.random() < weather.stale else 0
                    self._at(
                        self.now + weather.delay + rng.random() * weather.jitter + late, to or HOST, (sender, data)
                    )

    def _turn(self, name, node):
        peer, clock = node.peer, self.now * node.drift

        def read_input():
            if self.rng.random() < node.restlessness:
                node.held = self.rng.randbytes(2)
            return node.held

        def steps():
            return peer.session.timeline.resimulated_ticks + peer.session.timeline.shown_tick if peer.session else 0

        for sender, data in node.inbox:
            peer.receive(sender, data, clock)
        node.inbox.clear()
        self.post(name, peer.poll(clock, read_input))
        before = steps()
        peer.simulate(clock)
        node.busy_until = self.now + min(steps() - before, 12) * node.step_s
        self._wake(name, node, max(min(peer.due(clock) / node.drift, self.now + 0.05), node.busy_until) + 1e-6)

    def _wake(self, name, node, time):
        if node.wake_at <= self.now or time < node.wake_at:
            node.wake_at = time
            self._at(time, name)

    def run(self, seconds, until=lambda: False):
        """Returns whether `until` came true in time."""
        end = self.now + seconds
        while self._events[0][0] <= end:
            self.now, _, name, packet = heapq.heappop(self._events)
            node = self.nodes.get(name)
            if node is None or (packet is None and self.now != node.wake_at):
                continue
            if packet:
                node.inbox.append(packet)
            free_at = node.frozen[1] if node.frozen[0] <= self.now < node.frozen[1] else node.busy_until
            if self.now < free_at:
                self._wake(name, node, free_at)
                continue
            self._turn(name, node)
            if until():
                return True
        self.now = end
        return False


def setup(game=None, **choices):
    return Setup(game or Toy(), {"game": "toy"}, **choices)


def pair(network, ticks=300, host=None, guest=None, seed=5):
    terms = Terms(seed, tick_limit=ticks, countdown_ticks=15)
    return network.add(HOST, Host(host or setup(), terms)), network.add(b"guest", Guest(guest or setup()))


def ended(*peers):
    return lambda: all((peer.session and peer.session.ending) or getattr(peer, "ending", None) for peer in peers)


def assert_true_to_inputs(*timelines):
    first = timelines[0].ledger
    expected = straight_run(timelines[0].terms.seed, first)
    for timeline in timelines:
        ledger = timeline.ledger
        assert ledger.agreed == first.agreed
        assert list(ledger.checksums[: ledger.agreed + 1]) == expected
        assert all(ledger.span(seat, 0, ledger.agreed) == first.span(seat, 0, ledger.agreed) for seat in (0, 1))


def stormy_match(seed):
    """One seed picks every fault. The match must finish, with no desync but those planted."""
    rng = random.Random(seed)
    bursts = [
        (start, start + rng.choice((0.15, 0.15, 0.5, 4)))
        for start in (rng.uniform(0, 8) for _ in range(rng.randrange(5)))
    ]
    weather = Weather(
        rng.uniform(0, 0.15),
        rng.choice((0, 0.01, 0.1)),
        rng.choice((0, 0.05, 0.3)),
        rng.random() / 4,
        rng.choice((0, 0.1)),
        bursts,
    )
    network, ticks = Network(seed, weather), rng.randrange(60, 200)
    fault, culprit, bad_tick = (
        rng.choice(("none", "none", "flip", "kernel", "crash")),
        rng.randrange(2),
        rng.randrange(1, ticks + 1),
    )
    setups = []
    for seat in range(2):
        game = Faulty({bad_tick} if fault == "kernel" and seat == culprit else ())
        tamper = flip_once(bad_tick) if fault == "flip" and seat == culprit else None
        setups.append(
            setup(
                game,
                tamper=tamper,
                step_s=rng.choice((0.002, 0.004, 0.02, 0.05)),
                input_delay=rng.choice((None, None, 0, 4)),
            )
        )
    host, guest = pair(network, ticks, *setups, seed=seed)
    for node in network.nodes.values():
        node.drift, node.step_s, node.restlessness = (
            rng.uniform(0.98, 1.02),
            node.peer.setup.step_s,
            rng.choice((0.1, 1)),
        )
    try:
        network.run(rng.uniform(0, 3))
        watcher = network.add(b"watcher", Spectator(setup()))
        if fault == "crash":
            assert network.run(120, lambda: guest.session and host.session.tick >= bad_tick // 2), "hang"
            if host.session.ledger.count(1) < ticks:
                del network.nodes[b"guest"]
                network.run(rng.uniform(0, 2))
                guest = network.add(b"guest again", Guest(setups[1], guest.token))
        assert network.run(120, ended(host, guest, watcher)), "hang"
        for session in (host.session, guest.session):
            assert (session.ending, session.ledger.agreed) == (Ending.FINISHED, ticks)
        assert host.session.repair.desyncs == {"flip": 1, "kernel": 2}.get(fault, 0), "false or missed desync"
        assert watcher.ending == Ending.FINISHED
        assert_true_to_inputs(host.session.timeline, guest.session.timeline, watcher.timeline)
    except Exception as error:
        raise AssertionError(f"seed {seed} ({fault}) failed: {error!r}") from error


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        stormy_match(seed)
    print(f"{sys.argv[1]} matches finished equal to a straight run")
