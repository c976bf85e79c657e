"""Matches of several seats on a simulated network: absences, repairs, endings and bad links."""

import itertools
import math
import random

import netsim
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from network import (
    DOWN,
    HOST,
    OPEN_TRIPS,
    PRIVATE_TRIPS,
    UP,
    Network,
    Weather,
    assert_true_to_inputs,
    begin,
    ended,
    gather,
    setup,
)
from toy import Cheap, Faulty, flip_once

from lockstep import Ending, EventKind, Outcome, RoomGuest
from lockstep.protocol import codec, wire


def under_way(seats=2, weather=None, **options):
    network = Network(weather=weather)
    peers = gather(network, seats, **options)
    begin(network, *peers)
    network.run(2)
    return network, peers


def finish(network, *peers):
    assert network.run(90, ended(*peers))
    assert {peer.match.outcome.ending for peer in peers} == {Ending.FINISHED}
    assert_true_to_inputs(*(peer.match.timeline for peer in peers))


def longest_wait_s(network, match, seconds):
    """Between two ticks."""
    moments = {}
    network.run(seconds, lambda: moments.setdefault(match.tick, network.now) is None)
    times = [*moments.values(), network.now]
    return max(later - earlier for earlier, later in itertools.pairwise(times))


def heavy(game, size):
    game.ballast = random.Random(0).randbytes(size)
    return game


@pytest.mark.parametrize("seed", range(2 * len(netsim.STORIES)))
def test_a_seeded_evening_ends_well(seed):
    assert netsim.play(seed)[2] >= 1


def test_eight_seats_hold_the_rate_and_a_guest_sends_little():
    network, peers = under_way(8, Weather(delay=0.08, loss=0.02))
    began = network.now, peers[0].match.tick, network.node(peers[1]).sent
    network.run(5)
    assert (peers[0].match.tick - began[1]) / 5 > 29.5
    assert (network.node(peers[1]).sent - began[2]) / 5 < 5000
    finish(network, *peers)


@pytest.mark.parametrize("delay_s", [0.02, 0.2])
def test_with_predict_the_full_step_runs_once_a_tick_whatever_the_ping(delay_s):
    stepped = []

    class Counted(Cheap):
        def step(self, state, inputs):
            stepped.append(state[0] + 1)
            return super().step(state, inputs)

    games = {0: setup(Cheap()), 1: setup(Counted(), step_s=0.02), 2: setup(Cheap())}
    network, peers = under_way(3, Weather(delay=delay_s), setups=games)
    finish(network, *peers)
    assert stepped == list(range(1, 301))
    assert peers[1].match.timeline.rollbacks > 30


def test_a_bot_takes_a_silent_seat_within_two_seconds_and_hands_it_back():
    network, peers = under_way(4, Weather(delay=0.04), ticks=450)
    now = network.now
    network.node(peers[2]).weather = Weather(delay=0.04, outages=[(now, now + 7)])
    assert longest_wait_s(network, peers[1].match, 6) < 2
    assert peers[1].match.absent == {2}
    assert longest_wait_s(network, peers[1].match, 5) < 0.2
    finish(network, *peers)
    away, back = peers[3].match.events
    assert [(event.kind, event.seat, event.name) for event in (away, back)] == [
        (EventKind.AWAY, 2, "p2"),
        (EventKind.BACK, 2, "p2"),
    ]
    ledger = peers[3].match.ledger
    assert {ledger.at(tick)[2][0] for tick in range(away.tick, back.tick)} == {0xB2}
    assert len({ledger.at(tick)[2] for tick in range(back.tick, 450)}) > 10


def test_a_guest_who_dies_after_its_last_input_does_not_hold_the_finish_up():
    network, (host, first, second) = under_way(3, ticks=90)
    assert network.run(9, lambda: host.match.ledger.count(2) > 90)
    network.kill(second)
    assert host.match.attendee(second.member).verified < 90
    finish(network, host, first)


def test_a_guest_that_was_frozen_for_33_s_blames_nobody_and_gets_its_seat_back():
    network, peers = under_way(3, ticks=1200)
    network.node(peers[2]).frozen = (network.now, network.now + 33)
    finish(network, *peers)
    assert [event.kind for event in peers[0].match.events] == [EventKind.AWAY, EventKind.BACK]


def test_a_guest_who_leaves_is_replaced_and_stays_in_the_room():
    network, (host, first, second) = under_way(3)
    first.match.leave(network.now)
    finish(network, host, second)
    assert (first.match.outcome.ending, first.match.outcome.forfeit_winner) == (Ending.LEFT, None)
    assert (second.match.events[0].kind, first.parting) == (EventKind.LEFT, None)
    begin(network, host, first, second)
    finish(network, host, first, second)


def test_the_others_race_on_while_a_returning_guest_fetches_a_megabyte():
    games = {seat: setup(heavy(Cheap(), 10**6)) for seat in range(3)}
    network, (host, first, second) = under_way(3, Weather(delay=0.04, bits_per_s=1e6), ticks=900, setups=games)
    network.kill(second)
    network.run(3)
    again = network.add(b"again", RoomGuest(games[2], second.token))
    assert longest_wait_s(network, first.match, 16) < 0.2
    assert (again.match.repairs.snapshots, again.match.recovering, first.match.absent) == (1, False, set())
    finish(network, host, first, again)


def test_two_players_race_on_while_a_repairs_snapshot_travels():
    games = {0: setup(heavy(Cheap(), 500_000)), 1: setup(heavy(Cheap({70}), 500_000))}
    network, (host, guest) = under_way(2, Weather(delay=0.04, bits_per_s=1e6), ticks=400, setups=games)
    assert network.run(3, lambda: guest.match.download_share is not None)
    began = network.now, host.match.tick
    assert network.run(9, lambda: guest.match.repairs.snapshots)
    assert network.now - began[0] > 4 and (host.match.tick - began[1]) / (network.now - began[0]) > 29
    finish(network, host, guest)


def test_a_machine_that_is_no_faster_than_the_match_still_gets_its_seat_back():
    games = {seat: setup(heavy(Cheap(), 300_000), step_s=0.035) for seat in range(3)}
    network, (host, first, second) = under_way(3, Weather(bits_per_s=1e6), ticks=600, setups=games)
    network.kill(second)
    network.run(3)
    again = network.add(b"again", RoomGuest(games[2], second.token), step_s=0.035)
    assert network.run(12, lambda: again.match and not again.match.recovering)
    finish(network, host, first, again)
    assert [event.kind for event in host.match.events] == [EventKind.AWAY, EventKind.BACK]


@pytest.mark.parametrize("culprit", range(4))
def test_a_flipped_bit_on_any_one_peer_is_repaired(culprit):
    network, peers = under_way(4, setups={culprit: setup(tamper=flip_once(100))}, ticks=150)
    finish(network, *peers)
    assert list(peers[0].match.repairs.suspects) == [100]
    repaired = [seat for seat in (1, 2, 3) if peers[seat].match.repairs.repairs]
    assert repaired == [culprit] if culprit else len(repaired) == 1


def test_a_guest_that_stays_faulty_is_dropped_alone():
    network, (host, sound, faulty) = under_way(3, setups={2: setup(Faulty(range(100, 999)))})
    finish(network, host, sound)
    assert (sound.match.repairs.desyncs, sound.match.absent) == (0, {2})
    assert faulty.match.outcome.ending is Ending.DESYNC
    assert faulty.match.repairs.diagnosis["parts_that_differ_from_the_referee"] == ["value"]


@pytest.mark.parametrize("seats", [2, 4])
def test_a_host_that_was_frozen_for_35_s_has_won_nothing(seats):
    network, (host, *guests) = under_way(seats)
    network.nodes[HOST].frozen = (network.now, network.now + 35)
    assert network.run(31, ended(*guests))
    for guest in guests:
        network.leave(guest)
    assert network.run(5.5, ended(host))
    for peer in (host, *guests):
        assert (peer.match.outcome.ending, peer.match.outcome.forfeit_winner) == (Ending.LOST, None)


def test_a_guest_who_quits_on_a_frozen_host_does_not_forfeit():
    network, (host, guest) = under_way()
    network.nodes[HOST].frozen = (network.now, network.now + 10)
    network.run(0.2)
    network.leave(guest)
    assert network.run(11, ended(host, guest))
    assert host.match.outcome.forfeit_winner is guest.match.outcome.forfeit_winner is None


@pytest.mark.parametrize("direction", [UP, DOWN])
def test_a_link_that_is_dead_one_way_is_given_up_by_both(direction):
    network, peers = under_way()
    network.weather.outages = [(network.now, math.inf, [direction])]
    network.run(2)
    assert all(peer.match.silence_s(network.now) > 1.5 for peer in peers)
    assert network.run(29, ended(*peers))
    assert {peer.match.outcome.ending for peer in peers} == {Ending.LOST}


def test_a_host_that_hears_nobody_speaks_for_nobody():
    network, peers = under_way(4)
    network.weather.outages = [(network.now, network.now + 8)]
    finish(network, *peers)
    assert peers[0].match.events == []


@pytest.mark.parametrize("leaver", [0, 1])
def test_one_who_leaves_forfeits_on_both_screens(leaver):
    network, peers = under_way(weather=Weather(delay=0.1))
    network.leave(peers[leaver])
    assert network.run(1, ended(*peers))
    assert {peer.match.outcome for peer in peers} == {
        Outcome(Ending.LEFT, peers[0].match.ledger.agreed, leaver, 1 - leaver)
    }


def test_when_both_leave_at_once_nobody_wins():
    network, peers = under_way(weather=Weather(delay=0.1))
    for peer in peers:
        network.leave(peer)
    assert network.run(1, ended(*peers))
    assert [peer.match.outcome.forfeit_winner for peer in peers] == [None, None]


def test_a_host_who_leaves_a_dead_guest_names_no_winner():
    network, (host, guest) = under_way()
    network.kill(guest)
    network.leave(host)
    assert network.run(2, ended(host)) and host.match.outcome.forfeit_winner is None


def test_a_pause_takes_every_player_and_any_ends_it():
    network, peers = under_way(4, bots=1)
    for peer in peers[:2]:
        peer.match.wish_pause(True)
    network.run(1)
    assert (peers[2].match.pause_wishes, peers[2].match.paused) == ({0, 1}, False)
    peers[2].match.wish_pause(True)
    network.run(1)
    ticks = [peer.match.tick for peer in peers]
    network.run(35)
    assert [(peer.match.tick, peer.match.paused) for peer in peers] == [(tick, True) for tick in ticks]
    peers[1].match.wish_pause(False)
    finish(network, *peers)
    assert peers[0].match.events == []


@pytest.mark.parametrize("trips", [OPEN_TRIPS, PRIVATE_TRIPS])
@pytest.mark.parametrize(("round_trip_s", "outage_s"), [(0.3, 2), (0.4, 2), (0.6, 5), (0.08, 20)])
def test_an_outage_is_survived_on_a_long_link(round_trip_s, outage_s, trips):
    network, peers = under_way(weather=Weather(delay=round_trip_s / 2, handshake_trips=trips), ticks=150)
    network.weather.outages = [(network.now, network.now + outage_s)]
    finish(network, *peers)


@pytest.mark.parametrize("round_trip_s", [0.04, 0.16])
def test_two_seats_hold_the_rate_at_64_kbit(round_trip_s):
    weather = Weather(delay=round_trip_s / 2, bits_per_s=64e3, queue_s=1)
    network, peers = under_way(weather=weather, ticks=0)
    network.run(3)
    tick = peers[0].match.tick
    network.run(40)
    assert (peers[0].match.tick - tick) / 40 > 29.7


def test_inputs_from_the_far_future_are_dropped():
    network, (host, guest) = under_way()
    held = host.match.ledger.count(1)
    report = next(message for data in reversed(network.log) if isinstance(message := codec.decode(data), wire.Reply))
    flood = report._replace(sent_ms=report.sent_ms + 1, checksum_count=0, inputs_after=held, body=bytes(2 * 5000))
    host.receive(b"guest 1", codec.encode(flood), network.now)
    assert (host.match.ledger.count(1), host.bytes_dropped > 0) == (held, True)
    finish(network, host, guest)


@settings(max_examples=40)
@given(st.data())
def test_damaged_copies_of_real_messages_never_crash_a_peer(data):
    network = Network()
    host, first, second = gather(network, 3, 45, setups={1: setup(Faulty({20}))})
    watcher = network.add(b"watcher", RoomGuest(setup(), wants_seat=False))
    begin(network, host, first, second)
    host.send_event(b"rain")
    network.run(data.draw(st.floats(0.1, 2.5)))
    kinds = {message[3]: message for message in network.log}
    for _ in range(5):
        message = bytearray(kinds[data.draw(st.sampled_from(sorted(kinds)))])
        for at, value in data.draw(
            st.lists(st.tuples(st.integers(3, len(message) - 1), st.integers(0, 255)), max_size=3)
        ):
            message[at] = value
        for peer, sender in ((host, b"guest 1"), (host, b"watcher"), (host, b"stranger"), (first, b""), (watcher, b"")):
            peer.receive(sender, bytes(message), network.now)
        network.run(0.1)
    assert host.match.ledger.count(1) <= host.match.ledger.sealed + 18
