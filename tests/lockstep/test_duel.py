"""Matches of two seats on a simulated network: prediction, pacing, repairs and spectators."""

import pytest
from network import HOST, Network, Weather, assert_true_to_inputs, begin, ended, gather, setup
from toy import Faulty, flip_once

from lockstep import PREDICTION_TICKS, Ending, RoomGuest
from lockstep.protocol import codec, wire
from lockstep.protocol.pacing import input_delay


def finish(network, host, guest):
    assert network.run(60, ended(host, guest))
    assert host.match.outcome.ending == guest.match.outcome.ending == Ending.FINISHED
    assert_true_to_inputs(host.match.timeline, guest.match.timeline)


def under_way(weather=None, ticks=300, host=None, guest=None):
    network = Network(weather=weather)
    peers = gather(network, 2, ticks, setups={0: host or setup(), 1: guest or setup()})
    begin(network, *peers)
    network.run(3 - network.now)
    return network, *peers


def test_late_inputs_are_predicted_and_rolled_back_at_full_speed():
    network, host, guest = under_way(Weather(delay=0.08, loss=0.05), ticks=900)
    finish(network, host, guest)
    assert host.match.timeline.rollbacks > 50
    assert network.now < 32
    assert (host.match.delay, guest.match.delay) == (1, 1)
    assert max(node.sent for node in network.nodes.values()) / network.now < 8000


@pytest.mark.parametrize(
    ("round_trip_s", "budget", "delay"), [(0, 8, 1), (0.16, 8, 1), (0.16, 2, 2), (0.3, 3, 3), (9, 8, 10)]
)
def test_delay_covers_what_rollback_cannot(round_trip_s, budget, delay):
    assert input_delay(round_trip_s, budget, 30) == delay


def test_the_slower_machine_sets_the_delay_for_both_unless_a_player_chooses():
    _, host, guest = under_way(Weather(delay=0.12), guest=setup(step_s=0.02))
    assert (host.match.delay, guest.match.delay) == (3, 3)
    _, host, guest = under_way(Weather(delay=0.12), guest=setup(step_s=0.02, input_delay=0))
    assert (host.match.delay, guest.match.delay) == (3, 0)


@pytest.mark.parametrize(("drift", "step_s"), [(1.02, 0), (0.98, 0), (1, 0.04)])
def test_the_faster_peer_waits_rather_than_doing_all_the_predicting(drift, step_s):
    network, host, guest = under_way(Weather(delay=0.03), ticks=0, guest=setup(step_s=step_s))
    node = network.node(guest)
    node.drift, node.step_s, node.restlessness = drift, step_s, 0
    network.nodes[HOST].restlessness = 0
    network.run(40)
    leads = []
    for _ in range(100):
        network.run(0.11)
        leads.append(host.match.tick - guest.match.tick)
    assert abs(sum(leads) / len(leads)) < (4 if step_s else 2)


@pytest.mark.parametrize("culprit", ["host", "guest"])
def test_a_flipped_bit_is_traced_and_cured_within_a_second_with_no_state_sent(culprit):
    network, host, guest = under_way(Weather(delay=0.08), **{culprit: setup(tamper=flip_once(100))})
    network.run(5, lambda: host.match.tick >= 100)
    assert network.run(1, lambda: host.match.repairs.repairs and guest.match.repairs.repairs)
    finish(network, host, guest)
    assert list(host.match.repairs.suspects) == list(guest.match.repairs.suspects) == [100]
    assert not any(isinstance(codec.decode(data), wire.Chunk) for data in network.log)


@pytest.mark.parametrize("culprit", ["host", "guest"])
def test_a_repeatable_fault_is_settled_by_the_referee_whoever_has_it(culprit):
    network, host, guest = under_way(**{culprit: setup(Faulty({100}))})
    finish(network, host, guest)
    needed = int(culprit == "guest")
    assert (host.match.repairs.snapshots, guest.match.repairs.snapshots) == (needed, needed)


@pytest.mark.parametrize("culprit", ["host", "guest"])
def test_a_persistent_fault_stops_both_with_a_diagnosis(culprit):
    network, host, guest = under_way(**{culprit: setup(Faulty(range(100, 999)))})
    assert network.run(5, ended(host, guest))
    for name, peer in (("host", host), ("guest", guest)):
        diagnosis = peer.match.repairs.diagnosis
        assert peer.match.outcome.ending == Ending.DESYNC
        assert (diagnosis["first_differing_tick"], diagnosis["recent_desyncs"][0]) == (101, 100)
        assert diagnosis["parts_that_differ_from_the_referee"] == (["value"] if name == culprit else [])
    assert_true_to_inputs(host.match.timeline, guest.match.timeline)


def test_occasional_flips_never_add_up_to_a_stop():
    network, host, guest = under_way(ticks=900, guest=setup(tamper=flip_once(*range(100, 900, 110))))
    finish(network, host, guest)
    assert (host.match.repairs.repairs, host.match.repairs.snapshots) == (8, 0)


def test_an_outage_stalls_the_race_at_the_window_and_it_resumes():
    network, host, guest = under_way(Weather(outages=[(2, 12)]))
    assert host.match.tick - host.match.ledger.confirmed == PREDICTION_TICKS
    finish(network, host, guest)


def test_a_frozen_peer_is_waited_for():
    network, host, guest = under_way()
    network.nodes[HOST].frozen = (3, 8)
    finish(network, host, guest)


def test_a_stalled_spectator_costs_the_players_nothing_and_catches_up():
    network, host, guest = under_way()
    watcher = network.add(b"watcher", RoomGuest(setup(), wants_seat=False), frozen=(4, 12))
    finish(network, host, guest)
    assert network.now < 11
    assert network.run(10, ended(watcher))
    assert_true_to_inputs(host.match.timeline, watcher.match.timeline)


def test_spectators_are_limited():
    network, _, _ = under_way()
    watchers = [network.add(b"watcher %d" % i, RoomGuest(setup(), wants_seat=False)) for i in range(9)]
    network.run(1)
    assert [watcher.refusal for watcher in watchers] == [None] * 8 + ["the race already has 8 spectators"]
