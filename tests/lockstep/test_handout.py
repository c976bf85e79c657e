"""A file that a host hands to callers, on a simulated network."""

import random
from dataclasses import replace

import mesh as meshes
import pytest
from network import DOWN, HOST, Network, Weather, begin, gather

from lockstep import Fetcher, Handout, UsageError
from lockstep.protocol import codec, wire

FILE = random.Random(0).randbytes(3_000_000)
LINK = Weather(delay=0.04, bits_per_s=8e6)


def hand_out(host, file=FILE, allowed=True):
    host.handout = Handout()
    host.handout.offer(file, {"name": "map\x1b"})
    host.handout.allowed = allowed
    return host.handout


def fetching(network, weather=LINK, held=b"", name=b"Bo"):
    fetcher = network.add(name, Fetcher(name.decode()), weather)
    fetcher.look()
    assert network.run(5, lambda: fetcher.offer)
    fetcher.fetch(held)
    return fetcher


def room(**options):
    network = Network(keep_log=False)
    (host,) = gather(network, 2, bots=1)
    return network, host, hand_out(host, **options)


@pytest.mark.parametrize("megabits", [1, 8, 100])
def test_a_file_takes_little_longer_than_its_link_needs_and_holds_no_place(megabits):
    network, host, _ = room()
    fetcher = fetching(network, replace(LINK, bits_per_s=megabits * 1e6))
    assert network.run(1.5 + 1.1 * 8 * len(FILE) / (megabits * 1e6), lambda: fetcher.file)
    assert (fetcher.file, fetcher.offer.about, len(host.room.members)) == (FILE, {"name": "map?"}, 1)


@pytest.mark.parametrize("megabits", [1, 8])
def test_a_player_on_the_same_link_hardly_waits_longer(megabits):
    network = Network(keep_log=False)
    link = replace(LINK, bits_per_s=megabits * 1e6)
    host, guest = gather(network, 2, ticks=900)
    network.node(guest).weather = link
    begin(network, host, guest)
    network.run(2)
    hand_out(host, FILE[: megabits * 1_000_000] * 3)
    fetcher = fetching(network, link)
    queue = network.node(fetcher).free_at = network.node(guest).free_at
    waits_s = []
    network.run(10, lambda: waits_s.append(queue[DOWN] - network.now))
    assert max(waits_s) < 0.06 and len(fetcher.held) > 0.5 * 10 * link.bits_per_s / 8


def test_nothing_is_sent_until_the_host_allows_it_and_one_who_is_turned_away_may_ask_again():
    network, host, handout = room(allowed=False)
    first = fetching(network)
    network.run(1)
    host.receive(b"Bo", codec.encode(wire.Fetch(first.offer.digest, 0, 1000)), network.now)
    assert (host.poll(network.now, bytes), handout.takers) == ([], (("Bo", 0),))
    handout.turn_away("not now")
    second = fetching(network, name=b"Cy")
    network.run(1)
    handout.allowed = True
    assert network.run(10, lambda: second.file)
    assert (first.refusal, first.held) == ("not now", b"")


def test_it_goes_on_after_an_outage_and_from_what_an_earlier_try_held():
    network, _, _ = room()
    fetcher = fetching(network, replace(LINK, outages=[(2, 12)], handshake_trips=3), held=FILE[:1_000_000])
    assert network.run(20, lambda: fetcher.file)
    assert network.now > 12 and fetcher.file == FILE and network.nodes[HOST].sent < 2_500_000


def test_it_comes_whole_through_loss_and_disorder():
    network, _, _ = room(file=FILE[:50_000])
    fetcher = fetching(network, Weather(loss=0.05, jitter=0.01, duplicates=0.2, stale=0.05))
    assert network.run(120, lambda: fetcher.file) and fetcher.file == FILE[:50_000]


def test_it_goes_on_from_an_heir():
    mesh = meshes.Mesh(by_code=True, keep_log=False)
    host, heir, _ = meshes.gather(mesh, 3)
    hand_out(host.host)
    fetcher = fetching(mesh)
    mesh.run(2)
    mesh.kill(host)
    assert mesh.run(10, lambda: heir.host) and 0 < len(fetcher.held) < len(FILE)
    hand_out(heir.host)
    assert mesh.run(20, lambda: fetcher.file) and fetcher.file == FILE


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (lambda host, fetcher: host.leave(0), "closed the room"),
        (lambda host, fetcher: hand_out(host, b"other"), "another file"),
        (lambda host, fetcher: setattr(host, "handout", None), "nothing to hand out"),
        (lambda host, fetcher: host.handout.refuse("it is a secret"), "a secret"),
        (lambda host, fetcher: fetcher.fetch(bytes(len(FILE) - 1)), "damaged"),
    ],
)
def test_a_failure_says_why(mishap, reason):
    network, host, _ = room()
    fetcher = fetching(network)
    mishap(host, fetcher)
    assert network.run(5, lambda: fetcher.refusal)
    assert reason in fetcher.refusal and fetcher.file is None


def test_a_host_cannot_send_more_than_it_offered_or_before_it_is_wanted():
    fetcher = Fetcher()
    with pytest.raises(UsageError, match="look"):
        fetcher.fetch()
    fetcher.look()
    fetcher.receive(b"", codec.encode(wire.Offer({}, 10, 7, allowed=True)), 0)
    fetcher.receive(b"", codec.encode(wire.Piece(7, 0, False, b"early")), 0)
    fetcher.fetch()
    fetcher.receive(b"", codec.encode(wire.Piece(7, 0, False, bytes(11))), 0)
    assert fetcher.held == b""


def test_a_greedy_caller_gets_no_more_than_the_hosts_pace():
    handout = room()[2]
    digest = handout.take(b"Bo", wire.Request("Bo", wanted=True), 0).digest
    sent = 0
    for frame in range(30):
        for _ in range(256):
            handout.take(b"Bo", wire.Fetch(digest, 0, 0xFFFF), frame / 30)
        sent += sum(len(piece.body) for _, piece in handout.poll(True, frame / 30))
    assert 1_900_000 < sent < 2_100_000
