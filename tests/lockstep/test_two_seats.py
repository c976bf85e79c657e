"""The two-seat Host, Guest, Spectator and Session, on a simulated network."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from network import HOST, Network, Weather, assert_true_to_inputs, ended, pair, setup
from processes import ROOT

import lockstep
from lockstep import Ending, Flag, Guest, Host, Session, Setup, Spectator, Terms


def finish(network, host, guest, seconds=60):
    assert network.run(seconds, ended(host, guest))
    assert host.session.ending == guest.session.ending == Ending.FINISHED
    assert_true_to_inputs(host.session.timeline, guest.session.timeline)


def under_way(weather=None, **options):
    network = Network(weather=weather)
    host, guest = pair(network, **options)
    network.run(3)
    return network, host, guest


@pytest.mark.parametrize("name", ["two_seats.txt", "room.txt"])
def test_the_released_programs_run_unchanged(name):
    """They are those in the docs of versions 0.1 and 0.2."""
    code = (Path(__file__).parent / "released" / name).read_text()
    blocked = "import sys; sys.modules['multiverse_p2p'] = sys.modules['numpy'] = None\n"
    run = subprocess.run([sys.executable, "-c", blocked + code], cwd=ROOT, capture_output=True, text=True, timeout=60)
    first, *others = run.stdout.splitlines() or pytest.fail(run.stderr)
    assert set(others) == {first} and "tick=60" in first


def test_every_released_name_is_still_exported():
    released = (
        "Address Dialler Ending Flag Followable Guest Host Link Listener LockstepError Referee Replay ReplayWriter "
        "Session Setup Simulation Spectator SyncError Terms new_invite parse_address read_replay sync_test"
    )
    assert set(released.split()) <= set(lockstep.__all__)


def test_two_sessions_play_with_no_room_round_them():
    sessions = [Session(setup(), Terms(1, tick_limit=60), seat, 0, 0.0, 0.0) for seat in (0, 1)]
    rng = random.Random(0)
    for frame in range(300):
        for session, rival in zip(sessions, reversed(sessions), strict=True):
            for message in session.poll(frame / 60, lambda: rng.randbytes(2)):
                rival.receive(message, frame / 60)
            session.simulate(frame / 60)
    assert [(session.ending, session.ledger.agreed) for session in sessions] == [(Ending.FINISHED, 60)] * 2
    assert_true_to_inputs(*(session.timeline for session in sessions))


def test_a_peer_that_never_returns_is_given_up():
    network, host, _ = under_way()
    del network.nodes[b"guest"]
    assert not network.run(29, ended(host))
    assert network.run(2, ended(host))
    assert (host.session.ending, host.session.leaver) == (Ending.LOST, None)


def test_leaving_forfeits():
    network, host, guest = under_way()
    guest.leave(network.now)
    assert not guest.settled(network.now)
    assert network.run(0.3, lambda: guest.session.settled(network.now))
    assert (host.session.ending, host.session.leaver) == (Ending.LEFT, 1)


def test_only_the_token_gets_an_empty_seat_back():
    network, host, guest = under_way()
    twin = network.add(b"twin", Guest(setup(), guest.token))
    network.run(1)
    assert twin.session is None and "two players" in twin.excuse
    del network.nodes[b"twin"], network.nodes[b"guest"]
    stranger = network.add(b"stranger", Guest(setup(), "a guess"))
    network.run(2)
    assert stranger.session is None and "two players" in stranger.refusal
    finish(network, host, network.add(b"again", Guest(setup(), guest.token)))


@pytest.mark.parametrize(("item", "ours"), [("game", "toy"), ("protocol", "3")])
def test_a_mismatch_names_the_item_and_both_values_on_both_sides(item, ours):
    network = Network()
    host = network.add(HOST, Host(setup(), Terms(tick_limit=30)))
    other = network.add(b"other", Guest(Setup(host.setup.simulation, {"game": "toy", item: "9"})))
    network.run(2)
    assert other.refusal == f"the {item} differs: the host has {ours}, the guest 9"
    advice = "; update the game on this machine" if item == "protocol" else ""
    assert host.notices == [f"turned a guest away, because {other.refusal}{advice}"]
    finish(network, host, network.add(b"guest", Guest(setup())))


def test_a_pause_takes_both_and_either_ends_it():
    network, host, guest = under_way()
    host.session.wish(Flag.PAUSE, True)
    asked_at = host.session.tick
    network.run(1)
    assert host.session.tick > asked_at + 25
    guest.session.wish(Flag.PAUSE, True)
    network.run(1)
    paused_at = host.session.tick, guest.session.tick
    network.run(60)
    assert (host.session.tick, guest.session.tick) == paused_at
    guest.session.wish(Flag.PAUSE, False)
    finish(network, host, guest)
    assert not host.session.wishes


@pytest.mark.parametrize("seed", range(10))
def test_a_rematch_takes_both_and_spectators_follow_it(seed):
    network = Network(seed, Weather(loss=0.3, jitter=0.1, stale=0.1))
    host, guest = pair(network, 60)
    watcher = network.add(b"watcher", Spectator(setup()))
    finish(network, host, guest)
    first = host.session
    host.session.wish(Flag.REMATCH, True)
    network.run(3)
    assert host.session is first
    guest.session.wish(Flag.REMATCH, True)
    network.run(20)
    assert host.session.timeline.terms.seed == first.timeline.terms.seed + 1
    assert host.session.ledger.agreed == 60
    assert_true_to_inputs(host.session.timeline, guest.session.timeline, watcher.timeline)


def test_a_spectator_does_not_restart_a_finished_race_after_the_guest_has_rejoined():
    network, host, guest = under_way()
    watcher = network.add(b"watcher", Spectator(setup()))
    network.run(1)
    network.kill(guest)
    network.run(1)
    finish(network, host, network.add(b"again", Guest(setup(), guest.token)))
    network.run(5)
    assert (len(network.node(watcher).matches), watcher.ending, watcher.timeline.shown_tick) == (
        1,
        Ending.FINISHED,
        300,
    )


def test_a_spectator_who_comes_after_the_end_is_shown_it():
    network, host, guest = under_way(ticks=40)
    finish(network, host, guest)
    watcher = network.add(b"watcher", Spectator(setup()))
    assert network.run(3, ended(watcher))
    assert watcher.timeline.agreed_state == host.session.timeline.agreed_state


@pytest.mark.parametrize("leaver", [0, 1])
@pytest.mark.parametrize("lead_s", [0, 0.04, 0.1])
def test_a_rematch_that_crosses_a_leave_starts_nothing(leaver, lead_s):
    network, *peers = under_way(Weather(delay=0.08), ticks=40)
    finish(network, *peers)
    first = [peer.session for peer in peers]
    first[leaver].wish(Flag.REMATCH, True)
    network.run(1)
    assert Flag.REMATCH in first[1 - leaver].their_flags
    network.leave(peers[leaver])
    network.run(lead_s)
    first[1 - leaver].wish(Flag.REMATCH, True)
    network.run(5)
    assert [peer.session for peer in peers] == first
    assert Flag.GONE in first[1 - leaver].their_flags
