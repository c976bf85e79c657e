"""The wire, addresses and invite codes."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lockstep import Address, new_invite, parse_address
from lockstep.core.errors import TransportError, WireError
from lockstep.protocol import wire
from lockstep.transport.address import invite_secret

u8, u16, u32, u64 = (st.integers(0, 2**bits - 1) for bits in (8, 16, 32, 64))
text, body = st.text(max_size=20), st.binary(max_size=50)
facts = st.dictionaries(text, text, max_size=3)
messages = st.one_of(
    st.builds(wire.Hello, facts, text, text, u64),
    st.builds(wire.Refusal, text, facts, st.booleans()),
    st.builds(
        wire.Welcome, u16, u8, u64, st.dictionaries(text, u64, max_size=3), u32, u16, u64, u32, text, st.booleans()
    ),
    st.builds(
        wire.Pulse, u16, u32, u32, st.integers(-99, 99), st.integers(-128, 127), u8, u8, u16, *[u32] * 5, u8, body
    ),
    st.builds(wire.Want, u16, u16),
    st.builds(wire.Chunk, u16, u64, u16, u16, body),
    st.builds(wire.Follow, u16, u32),
    st.builds(wire.Patch, u16, u16, u32, body),
    st.builds(wire.Feed, u16, u32, u16, u8, st.integers(-1, 1), body),
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda x: st.lists(x) | st.dictionaries(text, x),
    max_leaves=5,
)


@given(messages)
def test_messages_survive_the_wire(message):
    assert wire.decode(wire.encode(message)) == message


@given(messages, st.integers(0, 80), st.binary(max_size=80))
def test_any_bytes_give_a_sound_message_or_a_wire_error(message, keep, tail):
    with contextlib.suppress(WireError):
        decoded = wire.decode(wire.encode(message)[:keep] + tail)
        assert wire.decode(wire.encode(decoded)) == decoded


@given(st.sampled_from(["facts", "role", "token", "step_us"]), any_json)
def test_a_hello_has_the_types_that_it_promises(field, value):
    fields = {"facts": {}, "role": "player", "token": "", "step_us": 1, field: value}
    with contextlib.suppress(WireError):
        hello = wire.decode(b"LS\1\0" + json.dumps(fields).encode())
        assert all(isinstance(x, str) for x in (hello.role, hello.token, *hello.facts.values()))
        assert type(hello.step_us) is int and hello.step_us >= 0


@pytest.mark.parametrize(
    "data", [b"", b"LS\1\0" + b"[" * 9000, b"LS\1\5" + bytes(20_000), b"LS\2\6" + bytes(6), b"LS\1\x63"]
)
def test_impossible_messages_are_refused(data):
    with pytest.raises(WireError):
        wire.decode(data)


def test_a_hello_from_another_protocol_can_still_be_read():
    hello = wire.Hello({"protocol": "7"}, "player", "", 0)
    assert wire.decode(b"LS\7" + wire.encode(hello)[3:]) == hello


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
