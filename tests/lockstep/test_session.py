"""The session on a simulated network, with a toy game."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from netsim import HOST, Network, Weather, assert_true_to_inputs, ended, pair, setup, stormy_match
from toy import Faulty, flip_once

from lockstep import Ending, Flag, Guest, Host, Setup, Spectator, Terms
from lockstep.protocol import wire
from lockstep.protocol.pacing import PREDICTION_TICKS, input_delay


def finish(network, host, guest, seconds=60):
    assert network.run(seconds, ended(host, guest))
    assert host.session.ending == guest.session.ending == Ending.FINISHED
    assert_true_to_inputs(host.session.timeline, guest.session.timeline)


def under_way(weather=None, **options):
    network = Network(weather=weather)
    host, guest = pair(network, **options)
    network.run(3)
    return network, host, guest


@pytest.mark.parametrize("seed", range(200))
def test_a_stormy_match_equals_a_straight_run(seed):
    stormy_match(seed)


def test_late_inputs_are_predicted_and_rolled_back_at_full_speed():
    network, host, guest = under_way(Weather(delay=0.08, loss=0.05), ticks=900)
    finish(network, host, guest)
    assert host.session.timeline.rollbacks > 50
    assert network.now < 31.5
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
    assert not any(isinstance(wire.decode(data), wire.Chunk) for data in network.log)


@pytest.mark.parametrize("culprit", ["host", "guest"])
def test_a_repeatable_fault_is_settled_by_the_referee_whoever_has_it(culprit):
    network, host, guest = under_way(**{culprit: setup(Faulty({100}))})
    finish(network, host, guest)
    assert (host.session.repair.snapshots, guest.session.repair.snapshots) == (1, 1)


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
    assert network.run(0.3, lambda: guest.settled(network.now))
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


@pytest.mark.parametrize(("item", "ours"), [("game", "toy"), ("protocol", "1")])
def test_a_mismatch_names_the_item_and_both_values_on_both_sides(item, ours):
    network = Network()
    host = network.add(HOST, Host(setup(), Terms(tick_limit=30)))
    other = network.add(b"other", Guest(Setup(host.setup.simulation, {"game": "toy", item: "2"})))
    network.run(2)
    assert other.refusal == f"the {item} differs: the host has {ours}, the guest 2"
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
    assert network.now < 10.8
    assert network.run(10, ended(watcher))
    assert_true_to_inputs(host.session.timeline, watcher.timeline)


def test_spectators_are_limited():
    network, _, _ = under_way()
    watchers = [network.add(b"watcher %d" % i, Spectator(setup())) for i in range(9)]
    network.run(1)
    assert [watcher.refusal for watcher in watchers] == [None] * 8 + ["the race already has 8 spectators"]


def test_inputs_from_the_far_future_are_dropped():
    network, host, guest = under_way()
    held = host.session.ledger.count(1)
    pulse = replace(guest.session.pulse(network.now), checksum_count=0, inputs_after=held, body=bytes(2 * 5000))
    for forged in (pulse, replace(pulse, inputs_after=2**32 - 1, body=b"\1\1")):
        host.receive(b"guest", wire.encode(forged), network.now)
    assert host.session.ledger.count(1) == held
    finish(network, host, guest)


@given(st.data())
def test_damaged_copies_of_real_messages_never_crash_a_peer(data):
    network = Network()
    host, guest = pair(network, 45, guest=setup(Faulty({20})))
    watcher = network.add(b"watcher", Spectator(setup()))
    network.run(data.draw(st.floats(0.1, 2)))
    kinds = {message[3]: message for message in network.log}
    for _ in range(5):
        message = bytearray(kinds[data.draw(st.sampled_from(sorted(kinds)))])
        for at, value in data.draw(
            st.lists(st.tuples(st.integers(3, len(message) - 1), st.integers(0, 255)), max_size=3)
        ):
            message[at] = value
        for peer, sender in ((host, b"guest"), (host, b"watcher"), (host, b"stranger"), (guest, b""), (watcher, b"")):
            peer.receive(sender, bytes(message), network.now)
        network.run(0.1)
    assert host.session.ledger.count(1) <= host.session.ledger.count(0) + 18
