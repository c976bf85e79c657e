"""Real ZeroMQ on loopback, with the toy game."""

import contextlib
import math
import random
import socket
import time
from types import SimpleNamespace

import pytest
import zmq
from namespaces import can_make_namespaces, closed_network
from network import assert_true_to_inputs, ended, setup

from lockstep import Address, Dialler, Ending, Enquirer, Guest, Host, Link, Listener, Terms, new_invite
from lockstep.core.errors import TransportError
from lockstep.protocol.room.peer import Packet
from lockstep.transport import zeromq as transport


@pytest.fixture
def stack():
    with contextlib.ExitStack() as cleanup:
        yield cleanup


def hosting(stack, invite=None, ip="127.0.0.1", ticks=45):
    host = Host(setup(), Terms(1, tick_limit=ticks))
    link = Link(host, Listener(Address(ip, 0), host.knows, invite))
    stack.callback(link.abandon)
    return link, Address(ip, link.transport.port)


def calling(stack, address, peer=None, **options):
    link = Link(peer or Guest(setup()), Dialler(address, **options))
    stack.callback(link.abandon)
    return link


def pump(links, until):
    deadline = time.monotonic() + 30
    while not until():
        assert time.monotonic() < deadline
        for link in links:
            link.pump(lambda: random.randbytes(2))


def race(host, guest):
    pump((host, guest), ended(host.peer, guest.peer))
    assert host.peer.session.ledger.agreed == host.peer.session.timeline.terms.tick_limit
    assert_true_to_inputs(host.peer.session.timeline, guest.peer.session.timeline)


@pytest.mark.parametrize("lanes", [0, 1, 4])
def test_a_race_survives_a_redial(stack, lanes):
    host, address = hosting(stack)
    guest = calling(stack, address, lanes=lanes)
    pump((host, guest), lambda: host.peer.session and host.peer.session.tick > 10)
    guest.transport.redial()
    race(host, guest)


def need_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")


def test_ipv6(stack):
    need_ipv6()
    host, address = hosting(stack, ip="::1")
    race(host, calling(stack, address))


@pytest.mark.parametrize("listening", ["127.0.0.1", "::1", "*"])
def test_a_name_with_both_kinds_of_address_is_reached_at_either(stack, monkeypatch, listening):
    if listening == "*":
        if not can_make_namespaces():
            pytest.skip("listening on every interface needs a network namespace")
        stack.enter_context(closed_network("192.168.7.2"))
    need_ipv6()
    host, address = hosting(stack, ip=listening, ticks=10)
    both = [entry for ip in ("::1", "127.0.0.1") for entry in socket.getaddrinfo(ip, address.port)]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: both)
    race(host, calling(stack, Address("both.example", address.port)))


def test_an_urgent_packet_travels_twice_and_others_once(stack):
    listener = stack.enter_context(contextlib.closing(Listener(Address("127.0.0.1", 0), bool)))
    dialler = stack.enter_context(contextlib.closing(Dialler(Address("127.0.0.1", listener.port))))
    listener.receive(0.5)
    dialler.receive(0.5)
    dialler.send([Packet(b"", b"urgent", True), Packet(b"", b"calm", False)])
    received = [data for _ in range(4) for _, data in listener.receive(0.2)]
    assert sorted(received) == [b"calm", b"urgent", b"urgent"]


def test_a_private_race_admits_only_its_code(stack):
    code = new_invite()
    host, address = hosting(stack, code)
    for invite in (None, new_invite()):
        with contextlib.ExitStack() as visit:
            stranger = calling(visit, address, invite=invite)
            pump((host, stranger), lambda stranger=stranger: stranger.transport.rejections)
            assert host.peer.session is None
    race(host, calling(stack, address, invite=code))


def test_knowing_the_hosts_public_key_is_not_enough(stack, monkeypatch):
    code, keys = new_invite(), transport._keys
    host, address = hosting(stack, code)
    monkeypatch.setattr(transport, "_keys", lambda _, side: keys(code if side == b"host" else new_invite(), side))
    stranger = calling(stack, address, invite=code)
    pump((host, stranger), lambda: stranger.transport.rejections)
    assert host.peer.session is None


def test_junk_and_a_third_player_leave_the_race_alone(stack):
    host, address = hosting(stack, ticks=90)
    guest, rng = calling(stack, address), random.Random(0)
    pump((host, guest), lambda: guest.peer.session)
    third, context = calling(stack, address), zmq.Context()
    stack.callback(context.destroy, 0)
    stack.enter_context(socket.create_connection(address)).sendall(rng.randbytes(5000))
    dealers = [context.socket(zmq.DEALER) for _ in range(2)]
    for dealer in dealers:
        dealer.routing_id = b"L" + rng.randbytes(16) + bytes(5)
        dealer.connect(f"tcp://{address}")
    dealers[0].send(bytes(1_000_000))
    for _ in range(200):
        dealers[1].send_multipart([b"LS\3" + rng.randbytes(rng.randrange(60)) for _ in range(rng.choice((1, 1, 3)))])
    pump((host, guest, third), lambda: third.peer.refusal)
    race(host, guest)
    assert third.peer.refusal == "the race already has two players"
    assert 0 < host.peer.bytes_dropped < 20_000


def test_an_error_in_the_guest_leaves_its_seat_for_it(stack):
    host, address = hosting(stack, ticks=60)
    with pytest.raises(ZeroDivisionError), calling(stack, address) as guest:
        pump((host, guest), lambda: host.peer.session and host.peer.session.tick > 10)
        guest.pump(lambda: 1 / 0)
        pump((host, guest), lambda: 1 / 0)
    race(host, calling(stack, address, Guest(setup(), guest.peer.token)))
    assert host.peer.session.ending is Ending.FINISHED


def test_an_enquirer_learns_the_facts_and_troubles_nobody(stack):
    host, address = hosting(stack)
    enquirer = calling(stack, address, Enquirer())
    pump((host, enquirer), lambda: enquirer.peer.host_facts)
    assert (enquirer.peer.host_facts["game"], enquirer.peer.refusal) == ("toy", None)
    assert (host.peer.notices, len(host.peer.room.members)) == ([], 1)


def test_a_port_in_use_is_named(stack):
    _, address = hosting(stack)
    with pytest.raises(TransportError, match=f"port {address.port} is already in use"):
        Listener(address, bool)


def test_a_wait_ends_on_time_where_polls_wake_on_a_coarse_clock(stack, monkeypatch):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)

    def poll(timeout_ms):
        if timeout_ms:
            clock.now = math.ceil((clock.now + timeout_ms / 1000) * 64) / 64

    listener = stack.enter_context(contextlib.closing(Listener(Address("127.0.0.1", 0), bool)))
    monkeypatch.setattr(listener._poller, "poll", poll)
    monkeypatch.setattr(transport, "time", clock)
    monkeypatch.setattr(transport, "_POLL_OVERRUN_S", 0.016)
    for frame in range(1, 31):
        listener.receive(frame / 30 - clock.now)
        assert clock.now == pytest.approx(frame / 30, abs=0.001)
