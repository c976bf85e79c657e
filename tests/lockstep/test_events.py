"""An event that is accepted is logged, or its sender is told."""

import pytest
from network import Network, Weather, assert_true_to_inputs, begin, ended, gather, setup

from lockstep import RoomGuest, Senders


def counting_down(weather=None, ticks=90):
    network = Network(weather=weather)
    peers = gather(network, 2, ticks=ticks)
    peers.append(network.add(b"fan", RoomGuest(setup(name="fan"), wants_seat=False)))
    peers[0].set_senders(Senders.EVERYONE)
    network.run(2)
    begin(network, *peers)
    return network, peers


@pytest.mark.parametrize("sender", range(3))
def test_seven_events_in_a_countdown_are_all_logged_in_order(sender):
    network, peers = counting_down(Weather(delay=0.005))
    for number in range(7):
        assert peers[0].match.hold and peers[sender].send_event(bytes([number]))
        network.run(0.025)
    assert network.run(9, ended(*peers))
    assert [event.data[0] for event in peers[1].match.events] == list(range(7))
    assert peers[sender].lost_events == []


def test_a_flood_from_everyone_is_refused_or_logged_and_never_lost():
    network, peers = counting_down(Weather(loss=0.2, duplicates=0.3), ticks=300)
    accepted = [[data for data in [bytes([n // 2]) * 64 for n in range(99)] if peer.send_event(data)] for peer in peers]
    assert network.run(30, ended(*peers))
    for peer, sent in zip(peers, accepted, strict=True):
        assert [event.data for event in peers[2].match.events if event.name == peer.setup.name] == sent
        assert (len(sent), peer.lost_events) == (32, [])
    assert_true_to_inputs(*(peer.match.timeline for peer in peers))


@pytest.mark.parametrize("sender", range(3))
def test_an_event_that_is_too_late_is_told_of_and_stays_out_of_the_next_match(sender):
    network, peers = counting_down(Weather(delay=0.1), ticks=30)
    assert network.run(9, lambda: peers[0].match.ledger.sealed >= 30)
    assert peers[sender].send_event(b"late")
    assert network.run(9, ended(*peers))
    assert (peers[sender].lost_events, len(peers[sender].notices)) == ([b"late"], 1)
    begin(network, *peers)
    assert network.run(9, ended(*peers)) and peers[0].match.events == []


def test_an_event_that_crosses_the_hosts_ban_is_told_of():
    network, (host, guest, fan) = counting_down()
    host.set_senders(Senders.HOST)
    assert guest.send_event(b"rain")
    assert network.run(9, ended(host, guest, fan))
    assert (host.match.events, guest.lost_events) == ([], [b"rain"])
