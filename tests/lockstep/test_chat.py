"""Chat, muting, and who may send events, on a simulated network."""

import mesh
from network import Network, Weather, begin, ended, gather, setup

from lockstep import RoomGuest, Senders


def heard(peer):
    return [(remark.name, remark.text) for remark in peer.remarks]


def test_everyone_hears_each_line_once_and_in_one_order_and_none_is_logged():
    network = Network(weather=Weather(delay=0.08, loss=0.2, duplicates=0.3))
    peers = gather(network, 3, ticks=90)
    for racing in (False, True):
        for number in range(2):
            assert all(peer.say(f"{racing} {number}") for peer in peers)
        network.run(3)
        if not racing:
            begin(network, *peers)
    assert len(set(heard(peers[0]))) == 12 and heard(peers[0]) == heard(peers[1]) == heard(peers[2])
    assert peers[0].match.events == []


def test_the_host_bounds_a_guests_lines_in_length_and_rate_and_keeps_them_text():
    network = Network()
    host, guest = gather(network, 2)
    assert not guest.say(" \n")
    guest._wish(remarks_made=30, remarks=("\x1b[2J\n" + "x" * 500,) * 30)
    network.run(2)
    assert heard(host) == [("p1", "?[2J " + "x" * 115)] * 10
    assert guest.say("later")
    network.run(1)
    assert heard(host)[-1] == ("p1", "later")


def test_players_may_send_while_spectators_may_not_and_the_muted_are_not_heard():
    network = Network()
    host, player, muted = gather(network, 3, ticks=60)
    fan = network.add(b"fan", RoomGuest(setup(name="fan"), wants_seat=False))
    host.set_senders(Senders.PLAYERS)
    begin(network, host, player, muted, fan)
    network.run(0.5)
    host.set_muted(muted.member, True)
    assert muted.say("it has not heard yet") and muted.send_event(b"x")
    network.run(0.5)
    assert [peer.send_event(b"x") for peer in (player, muted, fan)] == [True, False, False]
    assert not muted.say("hello") and fan.say("hello")
    assert network.run(9, ended(host, player))
    assert [event.name for event in host.match.events] == ["p1"] and heard(player) == [("fan", "hello")]


def test_chat_and_muting_outlast_the_host():
    network = mesh.Mesh(weather=Weather(delay=0.04))
    host, heir, talker, muted = mesh.gather(network, 4, ticks=300)
    mesh.begin(network, host, heir, talker, muted)
    host.host.set_muted(muted.member, True)
    talker.say("before")
    network.run(1.5)
    network.kill(host)
    talker.say("during")
    assert network.run(9, lambda: len(muted.remarks) == 2)
    assert [text for _, text in heard(muted)] == ["before", "during"] and heir.room.muted == (muted.member,)
