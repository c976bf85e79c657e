"""Coming, going, seats and terms, on a simulated network."""

import json
from dataclasses import replace

import pytest
from network import HOST, Network, Weather, assert_true_to_inputs, begin, ended, gather, setup
from toy import Toy

from lockstep import Ending, Parting, RoomGuest, RoomHost, Senders, Terms, UsageError
from lockstep.protocol import codec, wire


def play(network, host, *guests):
    begin(network, host, *guests)
    assert network.run(30, ended(host, *guests))
    assert_true_to_inputs(*(peer.match.timeline for peer in (host, *guests)))


def test_everyone_sees_the_same_names_pings_ready_flags_terms_and_notes():
    network = Network(weather=Weather(delay=0.05))
    host, first, second = gather(network, 4, bots=1)
    first.set_ready(True)
    second.rename("Grace\n")
    host.set_terms(Terms(9, seats=4, document=b"harbour" * 2000))
    host.set_notes({"points": "[10, 6]"})
    network.run(3.5)
    assert host.room == first.room == second.room
    assert [(one.name, one.seat, one.ready) for one in first.room.members] == [
        ("p0", 0, False),
        ("p1", 1, True),
        ("Grace", 2, False),
    ]
    assert [one.ping_ms for one in first.room.members] == pytest.approx([0, 100, 100], abs=5)
    assert (first.room.terms.document[:7], first.room.bots, first.room.notes) == (b"harbour", 1, {"points": "[10, 6]"})


def test_everyone_sees_a_members_note_unless_it_breaks_the_limits():
    network = Network()
    host, first, second = gather(network, 3)
    host.set_note("red")
    first.set_note("blue")
    with pytest.raises(UsageError, match="48 letters"):
        second.set_note("x" * 49)
    second._wish(note="x" * 49)
    network.run(1)
    assert [member.note for member in second.room.members] == ["red", "blue", ""]


def test_a_document_is_not_sent_again_when_only_a_flag_changes():
    network = Network()
    host, guest = gather(network, 2)
    host.set_terms(Terms(document=bytes(10_000)))
    network.run(5)
    sent = network.nodes[HOST].sent
    guest.set_ready(True)
    assert network.run(2, lambda: guest.room.member(guest.member).ready)
    assert network.nodes[HOST].sent - sent < 2000 and len(guest.room.terms.document) == 10_000


def test_nobodys_match_starts_before_they_are_ready_and_each_match_needs_it_again():
    network = Network()
    host, guest = gather(network, 2, ticks=20)
    host.set_ready(True)
    assert not network.run(2, lambda: host.can_start)
    play(network, host, guest)
    host.set_ready(True)
    assert not network.run(2, lambda: host.can_start)
    play(network, host, guest)
    assert guest.match.number == 2


def test_bots_take_their_seats_and_any_that_are_empty():
    network = Network()
    host, guest = gather(network, 3, ticks=30, bots=1)
    host.set_terms(replace(host.room.terms, seats=4))
    for peer in (host, guest):
        peer.set_ready(True)
    assert network.run(2, lambda: host.can_start) and host.room.empty_seats == 1
    host.start(["", "", "Easy", "Hard"])
    assert network.run(9, ended(host, guest))
    assert guest.match.names == ("p0", "p1", "Easy", "Hard")
    assert [data[0] for data in guest.match.ledger.at(30)[2:]] == [0xB2, 0xB3]


def test_extra_players_watch_and_take_a_seat_in_turn():
    network = Network()
    host, *guests = gather(network, 3, ticks=20)
    guests.append(network.add(b"extra", RoomGuest(setup(name="p3"))))
    network.run(1)
    rounds = []
    for _ in range(4):
        play(network, host, *guests)
        rounds.append(host.match.names)
    sat_out = [({"p1", "p2", "p3"} - set(names)).pop() for names in rounds]
    assert sat_out == ["p3", "p2", "p1", "p3"]


def test_the_host_may_watch():
    network = Network()
    host, first = gather(network, 2, ticks=30)
    second = network.add(b"second", RoomGuest(setup(name="p2")))
    host.set_wants_seat(False)
    play(network, host, first, second)
    assert (host.match.seat, sorted(host.match.names), host.match.outcome.ending) == (
        None,
        ["p1", "p2"],
        Ending.FINISHED,
    )


def test_a_removed_guest_is_told_and_its_token_is_void():
    network = Network()
    host, first, second = gather(network, 3, ticks=90)
    begin(network, host, first, second)
    network.run(1)
    host.remove(first.member)
    assert network.run(9, ended(host, first, second))
    assert (first.parting, first.match.outcome.ending) == (Parting.REMOVED, Ending.LEFT)
    assert (second.match.outcome.ending, second.match.absent) == (Ending.FINISHED, {1})
    again = network.add(b"again", RoomGuest(setup(), first.token))
    network.run(1)
    assert again.member not in (None, first.member)


def test_the_hosts_leaving_closes_the_room():
    network = Network()
    host, *guests = gather(network, 3)
    network.leave(host)
    assert network.run(0.5, lambda: host.settled(network.now))
    assert [guest.parting for guest in guests] == [Parting.CLOSED] * 2


@pytest.mark.parametrize("says_goodbye", [True, False])
def test_a_spectator_who_has_left_keeps_no_place(says_goodbye):
    network = Network()
    gather(network, 2)
    watchers = [network.add(b"watcher %d" % number, RoomGuest(setup(), wants_seat=False)) for number in range(8)]
    network.run(1)
    if says_goodbye:
        network.leave(watchers[0])
    network.run(0.1 if says_goodbye else 0)
    network.kill(watchers[0])
    network.run(0 if says_goodbye else 1)
    late = network.add(b"late", RoomGuest(setup(), wants_seat=False))
    assert network.run(0.5 if says_goodbye else 3, lambda: late.room)


def test_a_caller_who_never_hears_its_welcome_holds_no_seat():
    network = Network()
    host = network.add(HOST, RoomHost(setup(), Terms(tick_limit=20), queue=False))
    network.add(b"deaf", RoomGuest(setup()), deaf_to=lambda data: True)
    network.run(1)
    guest = network.add(b"guest", RoomGuest(setup()))
    assert network.run(0.5, lambda: guest.room)
    play(network, host, guest)


def test_of_two_callers_for_the_last_seat_one_is_refused():
    network = Network()
    network.add(HOST, RoomHost(setup(), Terms(seats=3), bots=1, queue=False))
    guests = [network.add(name, RoomGuest(setup())) for name in (b"first", b"second")]
    network.run(2)
    assert [guest.refusal for guest in guests] == [None, "the race already has two players"]


def test_a_guest_that_cannot_play_the_terms_says_why_and_no_match_begins():
    class Small(Toy):
        def for_terms(self, terms):
            raise ValueError("this map is too large")

    network = Network()
    host, guest = gather(network, 2, setups={1: setup(Small())})
    for peer in (host, guest):
        peer.set_ready(True)
    network.run(2, lambda: host.can_start)
    host.start()
    network.run(2)
    assert guest.refusal == "the host's terms make no sense here: this map is too large"
    assert (host.match, host.starting, len(host.room.members)) == (None, False, 1)


@pytest.mark.parametrize(
    ("senders", "heard"),
    [(Senders.HOST, ["p0"]), (Senders.SPECTATORS, ["p0", "fan"]), (Senders.EVERYONE, ["p0", "fan", "p1"])],
)
def test_an_event_reaches_everyone_once_at_one_tick_with_its_senders_name(senders, heard):
    network = Network(weather=Weather(loss=0.2, duplicates=0.3))
    host, guest = gather(network, 2, ticks=200)
    fan = network.add(b"fan", RoomGuest(setup(name="fan"), wants_seat=False))
    host.set_senders(senders)
    begin(network, host, guest, fan)
    for peer in (host, fan, guest):
        network.run(1.5)
        assert peer.send_event(b"rain") == (peer.setup.name in heard)
    assert network.run(20, ended(host, guest, fan))
    assert [(event.name, event.data) for event in guest.match.events] == [(name, b"rain") for name in heard]
    assert_true_to_inputs(host.match.timeline, guest.match.timeline, fan.match.timeline)


def test_the_host_does_not_take_a_guests_word_that_it_may_send_events():
    network = Network()
    host, guest = gather(network, 2, ticks=60)
    begin(network, host, guest)
    guest.room = replace(guest.room, senders=Senders.EVERYONE)
    assert guest.send_event(b"rain")
    assert network.run(9, ended(host, guest)) and host.match.events == []


@pytest.mark.parametrize("protocol", [1, 2])
def test_a_guest_of_a_release_is_told_to_update_in_words_that_it_shows(protocol):
    """It shows the reason only if the refusal's facts equal its own."""
    host = RoomHost(setup(), Terms())
    facts = {"protocol": str(protocol), "game": "toy"}
    hello = json.dumps({"facts": facts, "role": "player", "token": "", "step_us": 1})
    host.receive(b"old", b"LS%c\0" % protocol + hello.encode(), 0)
    (packet,) = host.poll(0, bytes)
    assert packet.data[3] == 1
    assert json.loads(packet.data[4:]) == {
        "reason": f"the protocol differs: the host has 3, the guest {protocol}; update the game on this machine",
        "facts": facts,
        "final": True,
    }


def test_a_guest_of_a_release_that_only_asks_for_the_world_is_told_so_too():
    """It takes a refusal with its own protocol for an answer, and of any other shows the two protocols."""
    host = RoomHost(setup(), Terms())
    hello = json.dumps({"facts": {"protocol": "2"}, "role": "enquirer", "token": "", "step_us": 0})
    host.receive(b"old", b"LS\2\0" + hello.encode(), 0)
    (packet,) = host.poll(0, bytes)
    assert json.loads(packet.data[4:])["facts"] == {"protocol": "3 (update the game on this machine)"}


@pytest.mark.parametrize("protocol", [1, 2])
def test_a_host_of_a_release_is_told_so_too(protocol):
    """It shows the facts that differ."""
    guest = RoomGuest(setup())
    refusal = {"reason": "", "facts": {"protocol": str(protocol), "game": "toy"}, "final": True}
    guest.receive(b"", b"LS%c\1" % protocol + json.dumps(refusal).encode(), 0)
    assert guest.refusal == f"the protocol differs: the host has {protocol}, the guest 3; the host must update the game"
    (hello,) = (codec.decode(packet.data) for packet in guest.poll(0, bytes))
    assert isinstance(hello, wire.Hello) and "update" in hello.facts["protocol"]
