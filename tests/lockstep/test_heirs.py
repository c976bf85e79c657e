"""Rooms that outlive their hosts, on a simulated network."""

import random
from dataclasses import replace

import netsim
import netsim_heirs
import pytest
from mesh import Mesh, assert_nothing_unsaid, begin, gather
from network import Weather, ended, make_bot, setup
from toy import Floaty, flip_once

from lockstep import Ending, EventKind, Parting, RoomGuest, Roommate, Senders
from lockstep.protocol import codec, wire
from lockstep.protocol.match import lineage
from lockstep.protocol.succession.calls import route_to
from lockstep.protocol.succession.electorate import Electorate
from lockstep.protocol.wire import Copy, Era


def under_way(people=4, ticks=120, weather=None, **options):
    mesh = Mesh(weather=weather or Weather(delay=0.04))
    peers = gather(mesh, people, ticks=ticks, **options)
    begin(mesh, *peers)
    mesh.run(1.5)
    return mesh, peers


def finish(mesh, peers, *others):
    assert mesh.run(40, ended(*peers))
    assert {peer.match.outcome.ending for peer in peers} == {Ending.FINISHED}
    assert_nothing_unsaid([peer.match for peer in (*peers, *others)])


def went_on(*peers):
    return lambda: all(
        len(peer.match.eras) > 1 and peer.match.ledger.agreed > peer.match.inherited_ticks for peer in peers
    )


def comings_and_goings(peer):
    return [(event.kind, event.seat) for event in peer.match.events if event.kind is not EventKind.INPUT]


@pytest.mark.parametrize("seed", range(len(netsim_heirs.STORIES)))
def test_a_seeded_evening_ends_well(seed):
    assert netsim.play(seed, stories=netsim_heirs.STORIES)[2] >= 1


@pytest.mark.parametrize(
    "seed", [4229, 6040, 2218], ids=["waking_to_a_newcomer", "far_from_the_heirs", "struck_off_heir"]
)
def test_an_old_host_finds_the_new_one(seed):
    assert netsim.play(seed, stories=netsim_heirs.STORIES)[1].host.match.outcome.ending is Ending.FINISHED


def test_a_guest_that_is_shown_a_later_will_calls_its_host():
    mesh = Mesh(1)
    _, peer, _ = gather(mesh, 3)
    mesh.split([peer])  # or it would win the room itself
    will = peer.guest.will
    newcomer = replace(will.people[-1], member=9, contact="far")
    peer.guest.learn(replace(will, reign=1, host=9, people=(*will.people, newcomer)))
    assert mesh.run(2, lambda: route_to("far") in peer.calls)


def test_a_host_that_leaves_hands_over_within_a_second_and_the_picture_hardly_waits():
    mesh, (host, *guests) = under_way(weather=Weather(delay=0.04, loss=0.02))
    shown = guests[1].match.timeline.shown_tick
    mesh.leave(host)
    assert mesh.run(1, went_on(*guests))
    mesh.run(0.5)
    assert host.settled(mesh.now) and guests[1].match.timeline.shown_tick - shown > 25
    finish(mesh, guests, host)
    assert (host.match.outcome.ending, comings_and_goings(guests[2])) == (Ending.LEFT, [(EventKind.LEFT, 0)])
    assert [(one.name, one.seat) for one in guests[2].room.members] == [("p1", 1), ("p2", 2), ("p3", 3)]


def test_after_a_crash_the_rest_go_on_within_five_seconds_and_a_bot_drives_the_hosts_car():
    mesh, (host, *guests) = under_way()
    mesh.kill(host)
    assert mesh.run(5, went_on(*guests))
    finish(mesh, guests, host)
    assert comings_and_goings(guests[2]) == [(EventKind.AWAY, 0)]
    assert (guests[2].match.ledger.at(120)[0][0], guests[2].room.migrations) == (0xB0, 1)


def test_the_members_notes_outlast_their_host():
    mesh, (host, *guests) = under_way()
    for guest, note in zip(guests, "abc", strict=True):
        guest.set_note(note)
    mesh.leave(host)
    finish(mesh, guests, host)
    assert [member.note for member in guests[2].room.members] == ["a", "b", "c"]


def test_the_last_player_goes_on_with_the_bots_if_the_host_hands_over():
    mesh, (host, guest) = under_way(2, seats=4)
    mesh.leave(host)
    finish(mesh, [guest], host)


def test_the_heir_collects_the_ticks_that_it_missed():
    mesh, (host, heir, other) = under_way(3, ticks=200)
    mesh.split([heir])
    mesh.node(other).deaf_to = lambda data: isinstance(
        codec.decode(data), wire.Bulletin
    )  # so that the heir still counts
    assert mesh.run(2, lambda: host.match.absent)
    assert host.host.will.electorates[0] == (0, 1, 2)
    host.send_event(b"rain")
    mesh.run(1)
    assert host.match.ledger.agreed > heir.match.held + 20
    mesh.kill(host)
    mesh.splits.clear()
    mesh.run(1)
    mesh.node(other).deaf_to = None
    finish(mesh, [heir, other], host)
    assert heir.host and [event.data for event in heir.match.events if event.data] == [b"rain"]


def test_a_host_with_a_minority_agrees_nothing_more_and_the_majority_finishes():
    mesh, peers = under_way(5, setups={place: setup(give_up_s=8) for place in range(5)})
    mesh.split(peers[:2])
    finish(mesh, peers[2:], *peers[:2])
    assert mesh.run(9, ended(*peers))
    assert {peer.match.outcome.ending for peer in peers[:2]} == {Ending.LOST}


def test_a_host_whose_quorum_leaves_it_after_a_seat_was_taken_agrees_nothing_alone():
    mesh, (host, first, second) = under_way(3, ticks=200)
    for guest in (first, second):
        mesh.node(guest).deaf_to = lambda data: isinstance(codec.decode(data), wire.Bulletin)
    mesh.split([second], 3)
    assert mesh.run(2.5, lambda: host.match.absent)
    host.host.remove(first.member)
    mesh.split([host])
    mesh.run(0.5)
    agreed = host.match.ledger.agreed
    for guest in (first, second):
        mesh.node(guest).deaf_to = None
    finish(mesh, [first, second], host)
    assert host.match.ledger.agreed == agreed


def test_half_go_on_with_the_sitting_host_and_the_other_half_elect_nobody():
    mesh, peers = under_way()
    mesh.split(peers[:2])
    finish(mesh, peers[:2], *peers[2:])
    mesh.run(3)
    assert not any(peer.host or peer.match.outcome for peer in peers[2:])


@pytest.mark.parametrize("is_frozen", [True, False])
def test_a_host_that_wakes_becomes_a_guest_and_drives_again(is_frozen):
    """A frozen one finds ballots waiting. One that was cut off must ask."""
    mesh, peers = under_way(3, ticks=200)
    timeline = peers[0].match.timeline
    if is_frozen:
        mesh.node(peers[0]).frozen = (mesh.now, mesh.now + 5)
    else:
        mesh.split(peers[:1], 5)
    finish(mesh, peers)
    assert (peers[0].host, peers[0].match.timeline) == (None, timeline)
    assert comings_and_goings(peers[0]) == [(EventKind.AWAY, 0), (EventKind.BACK, 0)]


def test_a_guests_own_outage_unseats_no_host():
    mesh, peers = under_way(3, ticks=240)
    mesh.split([peers[1]], 4)
    finish(mesh, peers)
    assert peers[0].host.reign == 0


def test_an_heir_whose_state_is_damaged_keeps_what_others_have_agreed():
    faults = set()
    flipping = setup(tamper=lambda tick, state: (state[0], state[1] ^ 1) if faults and faults.pop() else state)
    mesh, (host, heir, other) = under_way(3, setups={1: flipping})
    mesh.node(heir).deaf_to = lambda data: isinstance(codec.decode(data), wire.Pulse | wire.Bulletin)
    mesh.node(other).deaf_to = lambda data: isinstance(codec.decode(data), wire.Bulletin)
    assert mesh.run(2.4, lambda: other.match.ledger.agreed > heir.match.held + 3)
    mesh.kill(host)
    mesh.run(0.2)
    mesh.node(heir).deaf_to = mesh.node(other).deaf_to = None
    faults.add(True)
    finish(mesh, [heir, other], host)
    assert heir.match.repairs.desyncs == 1


@pytest.mark.parametrize("lead_s", [0, 0.05, 0.1, 0.3])
def test_an_event_on_its_way_as_the_host_dies_is_logged_once(lead_s):
    mesh, (host, *guests) = under_way(3)
    host.host.set_senders(Senders.EVERYONE)
    mesh.run(0.5)
    assert all(guest.send_event(b"rain") for guest in guests)
    mesh.run(lead_s)
    mesh.kill(host)
    finish(mesh, guests, host)
    assert sorted(event.seat for event in guests[0].match.events if event.data) == [1, 2]


def test_a_spectator_is_never_told_where_the_heirs_are_and_still_sees_the_race_out():
    mesh, (host, *guests) = under_way(3, ticks=150)
    heard = []
    fan = mesh.add(b"fan", Roommate.joining(setup(), wants_seat=False), deaf_to=heard.append)
    mesh.run(1)
    mesh.kill(host)
    finish(mesh, [*guests, fan], host)
    assert len(mesh.node(fan).matches) == 2 and not any(b"guest 1" in data or b"guest 2" in data for data in heard)


def test_one_who_declines_opens_no_door_and_one_who_cannot_be_reached_is_passed_over():
    mesh = Mesh()
    mesh.walled.add(b"guest 2")
    host, decliner, walled, heir = gather(mesh, 4, decliners=[1])
    assert (mesh.node(decliner).has_door, host.room.heirs) == (False, (2, 3))
    assert mesh.run(9, lambda: walled.room.heirs == (3, 2))
    mesh.run(0.5)
    mesh.leave(host)
    assert mesh.run(1, lambda: decliner.room.host.id == walled.room.host.id == heir.member)


@pytest.mark.parametrize("cause", ["declined", "unreachable", "closed"])
def test_with_no_heir_the_hosts_leaving_closes_the_room(cause):
    mesh = Mesh()
    mesh.walled |= {b"guest 1", b"guest 2"} if cause == "unreachable" else set()
    host, *guests = gather(mesh, 3, decliners=[1, 2] if cause == "declined" else [])
    host.hands_over = cause != "closed"
    mesh.leave(host)
    assert mesh.run(2, lambda: all(guest.guest.parting is Parting.CLOSED for guest in guests))


def test_a_guest_that_has_not_asked_for_heirs_is_told_that_the_room_has_closed():
    mesh = Mesh()
    host, *guests = gather(mesh, 3)
    plain = mesh.add(b"plain", RoomGuest(setup(), wants_seat=False))
    mesh.run(1)
    mesh.leave(host)
    assert mesh.run(1, lambda: guests[0].host and plain.parting is Parting.CLOSED)


def test_a_host_that_leaves_a_duel_forfeits_and_the_room_goes_on():
    mesh = Mesh()
    host, rival, waiting = gather(mesh, 3, seats=2)
    begin(mesh, host, rival, waiting)
    mesh.run(1)
    mesh.leave(host)
    assert mesh.run(2, lambda: waiting.room.host.id == rival.member)
    assert {peer.match.outcome.forfeit_winner for peer in (host, rival, waiting)} == {1}
    begin(mesh, rival, waiting)
    assert waiting.match.seat is not None


def test_a_followable_match_waits_for_its_host():
    mesh, peers = under_way(3, setups={place: setup(Floaty()) for place in range(3)})
    mesh.node(peers[0]).frozen = (mesh.now, mesh.now + 5)
    finish(mesh, peers)
    assert peers[0].host


def test_the_room_passes_down_the_whole_line():
    mesh, peers = under_way(5, ticks=240, setups={2: setup(tamper=flip_once(70))})
    for host in peers[:4]:
        assert host.host
        mesh.leave(host)
        mesh.run(1.3)
        mesh.kill(host)
    finish(mesh, peers[4:], *peers[:4])
    assert peers[4].room.migrations == 4


def test_a_stranger_cannot_proclaim_itself_or_unseat_the_host():
    mesh, peers = under_way(3)
    peers[1].receive(b"stranger", codec.encode(wire.Proclamation(2, 5, "a guess")), mesh.now)
    peers[0].receive(b"stranger", codec.encode(wire.Ballot(1, "a guess", 0, 5, adrift=True)), mesh.now)
    peers[1].receive(b"stranger", codec.encode(wire.Ballot(0, "", 0, 0, "a guess", True)), mesh.now)
    finish(mesh, peers)
    assert (peers[0].host.reign, comings_and_goings(peers[0])) == (0, [])


def test_by_code_a_host_hands_over_before_its_call_to_the_heir_has_got_through():
    mesh = Mesh(by_code=True)
    mesh.walled = {b"guest 1", b"guest 2"}
    host, *guests = gather(mesh, 3)
    host.doors_are_sure = True
    begin(mesh, host, *guests)
    mesh.leave(host)
    mesh.run(3)
    mesh.kill(host)
    mesh.walled.clear()
    finish(mesh, guests, host)


def test_a_spectator_cannot_unseat_the_host():
    mesh, peers = under_way(3)
    fan = mesh.add(b"fan", Roommate.joining(setup(), wants_seat=False))
    assert mesh.run(5, lambda: fan.room)
    peers[0].receive(b"fan", codec.encode(wire.Ballot(fan.member, fan.token, 0, 5, adrift=True)), mesh.now)
    assert peers[0].host


def test_a_token_gets_its_place_back_from_an_heir_that_only_had_its_hash():
    mesh, (host, *guests) = under_way(3)
    assert not any(host.token.encode() in data for data in mesh.log)
    mesh.by_code = True
    mesh.kill(host)
    mesh.run(3.5)
    again = mesh.add(b"again", Roommate.joining(host.setup, host.token, make_bot=make_bot))
    finish(mesh, [*guests, again], host)
    assert (again.member, again.match.seat) == (0, 0)


@pytest.mark.parametrize(
    ("ours", "theirs", "shared"),
    [
        ([(0, 0)], [(0, 0)], 60),
        ([(0, 0)], [(0, 0), (1, 50)], 50),
        ([(0, 0), (1, 50)], [(0, 0), (2, 40)], 40),
        ([(0, 0), (1, 30)], [(0, 0), (2, 90)], 30),
        ([(0, 0)], [(0, 0), (1, 90)], 60),
    ],
)
def test_two_logs_are_equal_as_far_as_the_same_hosts_wrote_them(ours, theirs, shared):
    copy = Copy(1, tuple(Era(*era) for era in ours), held=60)
    assert lineage.shared_ticks(copy, [Era(*era) for era in theirs]) == shared


def test_a_later_hosts_log_beats_a_longer_one_only_once_it_reaches_into_its_era():
    longer = lineage.rank_of(Copy(1, (Era(0, 0),), held=60))
    later = (Era(0, 0), Era(1, 50))
    assert lineage.rank_of(Copy(1, later, held=49)) < longer < lineage.rank_of(Copy(1, later, held=50))


def test_a_player_stops_counting_only_once_half_of_those_who_counted_know():
    electorate = Electorate(0, [range(5)])
    electorate.review(heard={1, 2}, wanted={1})
    electorate.acknowledged({1})
    assert (electorate.listed, electorate.is_met_by({1})) == (((0, 1, 2, 3, 4), (0, 1)), False)
    electorate.acknowledged({1, 2})
    assert (electorate.listed, electorate.is_met_by(set())) == (((0, 1),), True)


@pytest.mark.parametrize("seed", range(12))
def test_damaged_copies_of_an_elections_messages_never_crash_a_peer(seed):
    rng = random.Random(seed)
    mesh = Mesh()
    host, *guests = gather(mesh, 3, ticks=45)
    begin(mesh, host, *guests)
    mesh.run(0.7)
    mesh.leave(host)
    mesh.run(rng.uniform(0.03, 0.2))
    kinds = {message[3]: message for message in mesh.log if b"{" in message[:7]}
    for _ in range(8):
        message = bytearray(kinds[rng.choice(sorted(kinds))])
        digits = [at for at, byte in enumerate(message) if chr(byte).isdigit() and at > 6] or [-1]
        for at in rng.choices(digits, k=3):
            message[at] = rng.choice(b"0123456789")
        for peer in (host, *guests):
            for route in (*peer.calls, b"0", b"1", b"2"):
                peer.receive(route, bytes(message), mesh.now)
        mesh.run(0.05)
    assert all(peer.match.ledger.agreed <= peer.match.ledger.confirmed for peer in guests)
