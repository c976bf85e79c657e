"""The two-seat Host, Guest, Spectator and Session, on a simulated network."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from network import HOST, Network, Weather, assert_true_to_inputs, ended, pair, setup
from processes import ROOT
from toy import Faulty, flip_once

import lockstep
from lockstep import PREDICTION_TICKS, Ending, Flag, Guest, Host, Session, Setup, Spectator, Terms
from lockstep.protocol import codec, wire
from lockstep.protocol.pacing import input_delay


def finish(network, host, guest, seconds=60):
    assert network.run(seconds, ended(host, guest))
    assert host.session.ending == guest.session.ending == Ending.FINISHED
    assert_true_to_inputs(host.session.timeline, guest.session.timeline)


def under_way(weather=None, **options):
    network = Network(weather=weather)
    host, guest = pair(network, **options)
    network.run(3)
    return network, host, guest


def test_the_released_program_runs_unchanged():
    """released/two_seats.txt is the program in the docs of version 0.1."""
    code = (Path(__file__).parent / "released" / "two_seats.txt").read_text()
    blocked = "import sys; sys.modules['multiverse_p2p'] = sys.modules['numpy'] = None\n"
    run = subprocess.run([sys.executable, "-c", blocked + code], cwd=ROOT, capture_output=True, text=True, timeout=60)
    first, second = run.stdout.splitlines() or pytest.fail(run.stderr)
    assert first == second and "tick=60" in first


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


def test_late_inputs_are_predicted_and_rolled_back_at_full_speed():
    network, host, guest = under_way(Weather(delay=0.08, loss=0.05), ticks=900)
    finish(network, host, guest)
    assert host.session.timeline.rollbacks > 50
    assert network.now < 32
    assert (host.session.delay, guest.session.delay) == (1, 1)
    assert max(node.sent for node in network.nodes.values()) / network.now < 8000


@pytest.mark.parametrize(
    ("round_trip_s", "budget", "delay"), [(0, 8, 1), (0.16, 8, 1), (0.16, 2, 2), (0.3, 3, 3), (9, 8, 10)]
)
def test_delay_covers_what_rollback_cannot(round_trip_s, budget, delay):
    assert input_delay(round_trip_s, budget, 30) == delay


def test_the_slower_machine_sets_the_delay_for_both_unless_a_player_chooses():
    _, host, guest = under_way(Weather(delay=0.12), guest=setup(step_s=0.02))
    assert (host.session.delay, guest.session.delay) == (3, 3)
    _, host, guest = under_way(Weather(delay=0.12), guest=setup(step_s=0.02, input_delay=0))
    assert (host.session.delay, guest.session.delay) == (3, 0)


@pytest.mark.parametrize(("drift", "step_s"), [(1.02, 0), (0.98, 0), (1, 0.04)])
def test_the_faster_peer_waits_rather_than_doing_all_the_predicting(drift, step_s):
    network, host, guest = under_way(Weather(delay=0.03), ticks=0, guest=setup(step_s=step_s))
    node = network.nodes[b"guest"]
    node.drift, node.step_s, node.restlessness = drift, step_s, 0
    network.nodes[HOST].restlessness = 0
    network.run(40)
    leads = []
    for _ in range(100):
        network.run(0.11)
        leads.append(host.session.tick - guest.session.tick)
    assert abs(sum(leads) / len(leads)) < (4 if step_s else 2)


@pytest.mark.parametrize("culprit", ["host", "guest"])
def test_a_flipped_bit_is_traced_and_cured_within_a_second_with_no_state_sent(culprit):
    network, host, guest = under_way(Weather(delay=0.08), **{culprit: setup(tamper=flip_once(100))})
    network.run(5, lambda: host.session.tick >= 100)
    assert network.run(1, lambda: host.session.repair.repairs and guest.session.repair.repairs)
    finish(network, host, guest)
    assert list(host.session.repair.suspects) == list(guest.session.repair.suspects) == [100]
    assert not any(isinstance(codec.decode(data), wire.Chunk) for data in network.log)


@pytest.mark.parametrize("culprit", ["host", "guest"])
def test_a_repeatable_fault_is_settled_by_the_referee_whoever_has_it(culprit):
    network, host, guest = under_way(**{culprit: setup(Faulty({100}))})
    finish(network, host, guest)
    needed = int(culprit == "guest")
    assert (host.session.repair.snapshots, guest.session.repair.snapshots) == (needed, needed)


@pytest.mark.parametrize("culprit", ["host", "guest"])
def test_a_persistent_fault_stops_both_with_a_diagnosis(culprit):
    network, host, guest = under_way(**{culprit: setup(Faulty(range(100, 999)))})
    assert network.run(5, ended(host, guest))
    for name, peer in (("host", host), ("guest", guest)):
        diagnosis = peer.session.repair.diagnosis
        assert peer.session.ending == Ending.DESYNC
        assert (diagnosis["first_differing_tick"], diagnosis["recent_desyncs"][0]) == (101, 100)
        assert diagnosis["parts_that_differ_from_the_referee"] == (["value"] if name == culprit else [])
    assert_true_to_inputs(host.session.timeline, guest.session.timeline)


def test_occasional_flips_never_add_up_to_a_stop():
    network, host, guest = under_way(ticks=900, guest=setup(tamper=flip_once(*range(100, 900, 110))))
    finish(network, host, guest)
    assert (host.session.repair.repairs, host.session.repair.snapshots) == (8, 0)


def test_an_outage_stalls_the_race_at_the_window_and_it_resumes():
    network, host, guest = under_way(Weather(outages=[(2, 12)]))
    assert host.session.tick - host.session.ledger.confirmed == PREDICTION_TICKS
    finish(network, host, guest)


def test_a_frozen_peer_is_waited_for():
    network, host, guest = under_way()
    network.nodes[HOST].frozen = (3, 8)
    finish(network, host, guest)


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


@pytest.mark.parametrize(("item", "ours"), [("game", "toy"), ("protocol", "2")])
def test_a_mismatch_names_the_item_and_both_values_on_both_sides(item, ours):
    network = Network()
    host = network.add(HOST, Host(setup(), Terms(tick_limit=30)))
    other = network.add(b"other", Guest(Setup(host.setup.simulation, {"game": "toy", item: "9"})))
    network.run(2)
    assert other.refusal == f"the {item} differs: the host has {ours}, the guest 9"
    assert host.notices == [f"turned a guest away, because {other.refusal}"]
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


def test_a_stalled_spectator_costs_the_players_nothing_and_catches_up():
    network, host, guest = under_way()
    watcher = network.add(b"watcher", Spectator(setup()), frozen=(4, 12))
    finish(network, host, guest)
    assert network.now < 11
    assert network.run(10, ended(watcher))
    assert_true_to_inputs(host.session.timeline, watcher.timeline)


def test_spectators_are_limited():
    network, _, _ = under_way()
    watchers = [network.add(b"watcher %d" % i, Spectator(setup())) for i in range(9)]
    network.run(1)
    assert [watcher.refusal for watcher in watchers] == [None] * 8 + ["the race already has 8 spectators"]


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
