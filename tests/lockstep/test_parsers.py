"""The wire, addresses and invite codes."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lockstep import Address, Ending, Member, Occupant, Outcome, Parting, Senders, Terms, new_invite, parse_address
from lockstep.core.errors import TransportError, WireError
from lockstep.protocol import codec, wire
from lockstep.transport.address import invite_secret

u8, u16, u32, u64 = (st.integers(0, 2**bits - 1) for bits in (8, 16, 32, 64))
text, body = st.text(max_size=20), st.binary(max_size=50)
facts = st.dictionaries(text, text, max_size=3)
seat = st.none() | st.integers(0, 7)
terms = st.builds(Terms, u64, st.dictionaries(text, u64, max_size=3), u32, u16, u8, st.integers(0, 8), body)
member = st.builds(Member, u32, text, st.booleans(), seat, st.booleans(), st.booleans(), u16)
outcome = st.builds(Outcome, st.sampled_from(Ending), u32, seat, seat)
small = st.integers(0, 127)
copy = st.builds(wire.Copy, u32, st.tuples(st.builds(wire.Era, u16, u32)), u32, u32, u64, seat, st.booleans())
person = st.builds(wire.Person, u32, text, text, st.booleans(), text, st.booleans(), u32, u32, seat)
will = st.builds(wire.Will, text, st.tuples(st.tuples(u8)), st.booleans(), small, people=st.tuples(person))
messages = st.one_of(
    st.builds(wire.Knock, st.booleans()),
    st.builds(wire.Ballot, u32, text, u16, u16, will=st.none() | will, copy=copy, log=body),
    st.builds(wire.Canvass, u32, u16, st.builds(wire.Edition, u16, u32), st.none() | will, copy),
    st.builds(wire.Proclamation, u32, u16, text),
    st.builds(wire.Request, text, st.booleans()),
    st.builds(wire.Offer, facts, u32, u64, st.booleans(), text),
    st.builds(wire.Hello, facts, text, text, u64),
    st.builds(wire.Refusal, text, facts, st.booleans()),
    st.builds(wire.Welcome, u32, text),
    st.builds(wire.Dismissal, st.sampled_from(Parting), text),
    st.builds(
        wire.Bulletin, u32, st.tuples(member), st.none() | terms, u8, st.sampled_from(Senders), facts, st.booleans()
    ),
    st.builds(wire.Wishes, u32, text, st.booleans(), events=st.tuples(body)),
    st.builds(wire.Fixture, u32, terms, st.tuples(st.builds(Occupant, seat, text)), seat, u64, u32),
    st.builds(wire.Verdict, u32, outcome, u64),
    *(st.builds(kind, *[small] * (len(kind._fields) - 1), body) for kind in codec._LAYOUTS),
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda x: st.lists(x) | st.dictionaries(text, x),
    max_leaves=5,
)


@given(messages)
def test_messages_survive_the_wire(message):
    assert codec.decode(codec.encode(message)) == message


@given(messages, st.integers(0, 80), st.binary(max_size=80))
def test_any_bytes_give_a_sound_message_or_a_wire_error(message, keep, tail):
    with contextlib.suppress(WireError):
        decoded = codec.decode(codec.encode(message)[:keep] + tail)
        assert codec.decode(codec.encode(decoded)) == decoded


@given(st.sampled_from(["facts", "role", "token", "step_us"]), any_json)
def test_a_hello_has_the_types_that_it_promises(field, value):
    fields = {"facts": {}, "role": "player", "token": "", "step_us": 1, field: value}
    with contextlib.suppress(WireError):
        hello = codec.decode(b"LS\1\0" + json.dumps(fields).encode())
        assert all(isinstance(x, str) for x in (hello.role, hello.token, *hello.facts.values()))
        assert type(hello.step_us) is int and hello.step_us >= 0


@pytest.mark.parametrize(
    "data", [b"", b"LS\1\0" + b"[" * 9000, b"LS\3\x09" + bytes(62_000), b"LS\1\x08" + bytes(14), b"LS\3\x63"]
)
def test_impossible_messages_are_refused(data):
    with pytest.raises(WireError):
        codec.decode(data)


def test_the_largest_room_fits_in_a_message():
    options = {f"{number:064}": 2**64 - 1 for number in range(64)}
    members = tuple(Member(2**32, "\U0001f3c1" * 16, True, 7, True, True, 9999, "n" * 48) for _ in range(16))
    largest = Terms(2**64 - 1, options, document=bytes(16_384))
    people = tuple(wire.Person(2**32, "h" * 32, one.name, True, "c" * 160, True, 2**32, 2**32, 7) for one in members)
    ids = tuple(range(2**20, 2**20 + 16))
    will = wire.Will("s" * 32, (ids,) * 4, True, heirs=ids, people=people)
    bulletin = wire.Bulletin(2**32, members, largest, 7, Senders.HOST, {"": "\u00e9" * 2490}, False, ids, 9, will)
    assert codec.decode(codec.encode(bulletin)) == bulletin


def test_a_hello_from_another_protocol_can_still_be_read():
    hello = wire.Hello({"protocol": "7"}, "player", "", 0)
    assert codec.decode(b"LS\7" + codec.encode(hello)[3:]) == hello


@pytest.mark.parametrize(
    ("typed", "host", "port"),
    [
        ("127.0.0.1", "127.0.0.1", 9),
        (" tcp://127.0.0.1:80/ ", "127.0.0.1", 80),
        ("TCP://localhost : 80", "localhost", 80),
        ("::1", "::1", 9),
        ("[::1]", "::1", 9),
        ("tcp://[::1]:65535\n", "::1", 65535),
        ("my-pc.example", "my-pc.example", 9),
    ],
)
def test_addresses_as_people_type_them(typed, host, port):
    assert parse_address(typed, 9) == (host, port)


@pytest.mark.parametrize(
    "typed", ["", ":80", "a:0", "a:65536", "a:b", "a:", "127.0.0", "127.0.0.256", "[::1", "a b", "a;b", "http://a"]
)
def test_bad_addresses_are_refused(typed):
    with pytest.raises(TransportError):
        parse_address(typed, 9)


@given(st.text("01a:.[] /%", max_size=12) | st.text() | st.builds(Address, st.ip_addresses().map(str), u16).map(str))
def test_an_accepted_address_reads_back_the_same(typed):
    with contextlib.suppress(TransportError):
        address = parse_address(typed, 9)
        assert parse_address(str(address), 1) == address


def test_an_invite_may_be_retyped_loosely():
    code = new_invite()
    assert invite_secret(f" {code.lower().replace('-', ' ').replace('o', '0')}\n") == invite_secret(code)
    assert invite_secret(new_invite()) != invite_secret(code)


@given(st.text(max_size=25))
def test_a_short_invite_is_refused(code):
    with pytest.raises(TransportError):
        invite_secret(code)
