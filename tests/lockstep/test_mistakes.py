"""A caller's mistake raises at the call, and is named."""

import pytest
from network import Network, gather, pair, setup
from toy import Floaty, Toy

from lockstep import Host, RoomHost, Setup, Terms, Timeline, UsageError, sync_test


class Negative(Toy):
    def checksum(self, state):
        return -1 if state[0] == 5 else super().checksum(state)


class Fixed:
    """Has no for_terms."""

    seats, input_size, tick_rate = 2, 2, 30


class Wordy(Floaty):
    def patch(self, before, after):
        return bytes(40_000_000)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: Terms(options={"laps": -1}), "the option 'laps' must be a whole number from 0"),
        (lambda: Terms(options={"laps": "3"}), "the option 'laps' must be a whole number"),
        (lambda: Terms(options={3: 3}), "an option's name"),
        (lambda: Terms(seed=-1), "the seed"),
        (lambda: Terms(tick_limit=1.5), "tick_limit"),
        (lambda: Terms(seats=9), "seats"),
        (lambda: Terms(document=bytes(20_000)), "the document"),
        (lambda: Terms(document="a map"), "the document"),
        (lambda: setup(input_delay=20), "input_delay must be a whole number from 0 to 10, not 20"),
        (lambda: setup(step_s=-1), "step_s"),
        (lambda: setup(give_up_s=0), "give_up_s"),
        (lambda: Setup(Toy(), {"version": 1}), "facts"),
        (lambda: Timeline(Fixed(), Terms(seats=3)), "the terms ask for 3 seats, and the simulation has 2"),
        (lambda: Timeline(Fixed(), Terms(document=b"x")), "for_terms"),
        (lambda: Timeline(Toy(), Terms()).advance([b"ab"]), "inputs for 2 seats, not 1"),
        (lambda: Timeline(Toy(), Terms()).advance([b"ab", b"abc"]), "an input must be bytes of length 2"),
        (lambda: Timeline(Wordy(), Terms()).advance([b"ab", b"ab"]), "patch.. returned 40000000 bytes"),
        (lambda: sync_test(Negative(), Terms()), r"checksum\(\) must return .* not -1"),
        (lambda: RoomHost(setup(), Terms(), bots=2), "bots"),
        (lambda: RoomHost(setup(), Terms()).start(), "not ready"),
        (lambda: RoomHost(setup(), Terms()).send_event("rain"), "an event must be bytes"),
        (lambda: RoomHost(setup(), Terms()).set_notes({"points": 3}), "notes"),
    ],
)
def test_a_mistake_is_named(call, named):
    with pytest.raises(UsageError, match=named):
        call()


def test_an_unknown_option_is_an_error_before_anyone_joins():
    with pytest.raises(ValueError, match="no option is called 'lapz'"):
        Host(setup(), Terms(options={"lapz": 3}))


@pytest.mark.parametrize("name", [b"host", b"guest"])
@pytest.mark.parametrize("given", [b"a", b"abc", "ab", None])
def test_an_input_of_the_wrong_shape_raises(name, given):
    network = Network()
    pair(network)
    network.nodes[name].held = given
    network.nodes[name].restlessness = 0
    with pytest.raises(UsageError, match="an input must be bytes of length 2"):
        network.run(3)


def test_a_negative_checksum_raises_in_a_match():
    network = Network()
    pair(network, guest=setup(Negative()))
    with pytest.raises(UsageError, match="not -1"):
        network.run(3)


def test_terms_that_cannot_start_leave_the_room_as_it_was():
    host, _ = gather(Network(), 2)
    before = host.room
    with pytest.raises(ValueError, match="lapz"):
        host.set_terms(Terms(options={"lapz": 3}))
    assert host.room == before
