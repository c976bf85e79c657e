"""Rooms by code, and rooms that are listed on a network. All that could call out runs where there is no way out."""

import contextlib
import importlib.util
import ipaddress
import sys
import time
from dataclasses import replace

import pytest
from namespaces import can_make_namespaces, closed_network, running_relay
from party import Party
from processes import wait_for

from lockstep import Address, LockstepError, OnlineDialler, OnlineListener, RoomCode, Tunnel
from lockstep.protocol.room.peer import Packet
from lockstep.transport.codes import keys_of, new_secret
from lockstep.transport.tunnel import transports
from lockstep.transport.tunnel.child import Child
from lockstep.transport.tunnel.messages import Orders
from multiverse_p2p.cli.arguments import parse
from multiverse_p2p.cli.route import check_route, outlook
from multiverse_p2p.matches.facts.view import is_racing
from multiverse_p2p.matches.setup.lobby import look_for_rooms
from multiverse_p2p.system.errors import MultiverseError
from multiverse_p2p.ui import words

LAN = "192.168.7.2"
RELAY = f"http://{LAN}:3340"
needs_iroh = pytest.mark.skipif(importlib.util.find_spec("iroh") is None, reason="iroh has no wheel for this platform")


@pytest.fixture
def party(ring, monkeypatch):
    if not can_make_namespaces():
        pytest.skip("a network namespace needs Linux, root and iproute2")
    monkeypatch.setattr("multiverse_p2p.matches.facts.choices.COUNTDOWN_TICKS", 5)
    with closed_network(LAN), contextlib.ExitStack() as stack:
        yield Party(stack)


@pytest.fixture
def relay(party):
    with running_relay(LAN, "3340", "3341") as server:
        yield server


@needs_iroh
def test_one_code_brings_a_player_and_a_spectator_and_nobody_else(party, relay, monkeypatch):
    host = party.host(online=True, relay=RELAY, ticks=40)
    code = host.view.invitation.room_code
    assert host.view.invitation.addresses == () and code.relay == RELAY

    # Someone who can call the host, as its relay can, and lacks the password.
    with monkeypatch.context() as patch:
        patch.setattr(transports, "keys_of", lambda secret: replace(keys_of(secret), password=bytes(16)))
        with contextlib.closing(Tunnel(code)) as tunnel, contextlib.closing(OnlineDialler(tunnel)) as stranger:
            party.until(lambda: stranger.receive(0) or stranger.rejections)
            assert stranger.rejections and host.view.room.routes == ()

    party.join("Cy", mode="watch", code=code)
    guest = party.join("Bo", code=code)
    party.until(lambda: guest.view.room.routes == ("direct",) and host.view.room.routes == ("direct", "direct"))
    party.until(lambda: is_racing(guest.view))
    assert words.network_line(guest.view.connection.figures).endswith("route direct")
    relay.kill()
    reports = party.finish()
    assert {(report.ticks, report.checksum, report.route) for report in reports} == {
        (40, reports[0].checksum, "direct")
    }


@needs_iroh
def test_a_datagram_comes_once_each_time_that_it_is_sent(party, relay):
    """A knock at an heir's door is always the same bytes."""
    with (
        contextlib.closing(OnlineListener(lambda caller: True, RELAY)) as door,
        contextlib.closing(Tunnel(door.code)) as tunnel,
        contextlib.closing(OnlineDialler(tunnel)) as caller,
    ):
        party.until(lambda: caller.receive(0) or caller.send([Packet(b"", b"hello", False)]) or door.receive(0.05))
        heard = []
        for count in (1, 2, 3):
            caller.send([Packet(b"", b"knock", True)])
            wait_for(lambda n=count: heard.extend(door.receive(0.1)) or knocks_in(heard) >= n, "a knock", 10)
            assert knocks_in(heard + door.receive(0.05)) == count


def knocks_in(received):
    return sum(data == b"knock" for _, data in received)


def tunnels_of(match):
    """The processes of its front door, or of its line to the host."""
    first = match._link.transport._first
    return (first.tunnel if isinstance(first, OnlineDialler) else first)._child._process


@needs_iroh
def test_a_race_goes_on_when_both_tunnels_die(party, relay):
    host = party.host(online=True, relay=RELAY, ticks=40)
    guest = party.join("Bo", code=host.view.invitation.room_code)
    party.until(lambda: guest.view.state.tick > 5)
    killed = [tunnels_of(match) for match in (host, guest)]
    for process in killed:
        process.kill()
    assert {(report.ticks, report.end_reason) for report in party.finish()} == {(40, "tick_limit")}
    assert all(tunnels_of(match) not in killed for match in (host, guest))


@needs_iroh
def test_an_heir_takes_the_code_over_and_a_newcomer_joins_with_it(party, relay):
    host = party.host(online=True, relay=RELAY, seats=4)
    code = host.view.invitation.room_code
    heir = party.join("Bo", code=code)
    other = party.join("Cy", code=code, no_heir=True)
    party.until(
        lambda: host.view.room.hands_over and host._peer._reaches_an_heir(host._peer.host.will, time.perf_counter())
    )
    party.leave(host)
    party.until(lambda: other.view.room.host.name == "Bo")
    assert heir.view.room.invitation.room_code == code
    assert [one.name for one in party.join("Di", code=code).view.room.members] == ["Bo", "Cy", "Di"]


@needs_iroh
def test_a_room_that_does_not_answer_is_told_from_a_relay_that_does_not(party, relay):
    report = {}
    check_route(RELAY, report)
    assert report["route"] == "relay"  # the stand-in tells no address
    with pytest.raises(MultiverseError, match="well formed, but its room did not answer"):
        party.open(mode="join", world=None, code=RoomCode.for_relay(new_secret(), RELAY, own=True), wait=4)
    with pytest.raises(MultiverseError, match=f"the relay {LAN} did not answer"):
        party.open(mode="join", world=None, code=RoomCode.for_relay(new_secret(), f"http://{LAN}:9", own=True), wait=1)


@needs_iroh
def test_with_no_internet_a_host_is_told_so_and_can_still_host_by_address(party):
    with pytest.raises(LockstepError, match="no public relay answered within 6 s"):
        party.host(online=True)
    party.host()
    assert party.join("Bo").view.room.routes is None


@needs_iroh
def test_a_host_keeps_one_of_several_relays_and_its_code_names_that_one(party, relay):
    relays = [f"http://{LAN}:3340", f"http://{LAN}:3341"]
    secret = new_secret()
    keys = keys_of(secret)
    with contextlib.closing(Child(Orders("host", relays, keys.host.hex(), datagram_port=9))) as host:
        code = RoomCode.for_relay(secret, host.wait_until(lambda status: status.relay).relay, own=True)
        with contextlib.closing(
            Child(Orders("guest", relays, keys.host.hex(), tag=code.tag, datagram_port=9))
        ) as guest:
            assert guest.wait_until(lambda status: status.routes).relay == code.relay
    with contextlib.closing(Child(Orders("survey", relays))) as survey:
        assert survey.wait_until(lambda status: status.relay_reached).other_addresses


@needs_iroh
def test_a_code_tells_the_public_relays_apart():
    from lockstep.transport.tunnel.endpoint import public_relays

    relays = public_relays()  # only a list; nothing is started
    for url in relays:
        assert list(filter(RoomCode.for_relay(new_secret(), url, own=False).names, relays)) == [url]
    assert relays


def test_the_host_is_shown_each_kind_of_route():
    routes = [("relay",), ("direct", "direct"), ("direct", "direct", "relay")]
    assert list(map(words.route_words, routes)) == ["relayed", "direct", "2 direct, 1 relayed"]


def test_without_iroh_the_message_says_what_still_works(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "iroh", None)
    code = RoomCode.for_relay(new_secret(), "http://127.0.0.1:9", own=True)
    for flags in (("--host", "--online", "--relay", code.relay), ("--join", code)):
        status, _, err = run(*flags, "--headless")
        assert (status, err.count("\n")) == (1, 1) and "'iroh'" in err and "by address work without it" in err


def test_only_an_open_room_that_the_network_can_reach_is_listed(party, monkeypatch):
    monkeypatch.delenv("MULTIVERSE_P2P_DISCOVERY")
    party.host(name="Loopback")
    party.host(name="Private", address=Address("*", 0), invite="")
    host = party.host(name="Åsa", address=Address("*", 0), seats=3)
    with contextlib.closing(look_for_rooms()) as browser:
        party.until(lambda: browser.listings)
        party.address = browser.listings[0].address
        party.join("Bo")
        party.until(lambda: browser.listings[0].free_seats == 1)
        time.sleep(1)  # for an answer that should not come
        assert [(one.name, one.playing, one.address.host) for one in browser.listings] == [("Åsa", False, LAN)]
        host.abandon()
        wait_for(lambda: not browser.listings, "the room to leave the list", 20)


@pytest.mark.parametrize(
    ("own", "told", "route", "reason"),
    [
        ("192.168.1.2", [5000], "direct", "keeps the game's port"),
        ("192.168.1.2", [61234], "direct", "which one relay cannot show"),
        ("192.168.1.2", [61234, 61234], "direct", "the same one to two relays"),
        ("192.168.1.2", [61234, 40000], "relay", "another port for each destination"),
        ("192.168.1.2", [], "relay", "UDP is blocked"),
        ("192.0.0.9", [], "direct", "of its own"),
    ],
)
def test_the_route_to_expect(own, told, route, reason):
    """`told` has the port that each relay saw."""
    seen = [f"198.51.100.1:{port}" for port in told]
    expected = outlook([f"{own}:5000", *seen[:1]], [5000], [ipaddress.ip_address(own)], seen[1:])
    assert expected.route == route and reason in expected.reason


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--host --relay a.example", "--relay goes with --online"),
        ("--host --online --relay ftp://a", "is not a relay"),
        ("--host --online --port 5", "has no address"),
        ("--solo --online", "--online goes with"),
        ("--join 127.0.0.1 --relay a.example", "is an address"),
        ("--join 2ABCD-EFGHJ-KM", "cut short"),
        ("--watch 2ABCD-EFGHJ-KMNPQ-RSTVW", "mistyped"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_contacted(capsys, flags, cause):
    with pytest.raises(SystemExit, match="2"):
        parse(flags.split())
    assert cause in capsys.readouterr().err
