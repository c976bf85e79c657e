"""Room codes and relays' names."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lockstep import RoomCode, find_room_code, parse_relay, refuse_broken_code
from lockstep.core.errors import TransportError
from lockstep.transport.codes import keys_of, new_secret

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
PUBLIC = "https://euc1-1.relay.example./"
secrets = st.text(ALPHABET, min_size=15, max_size=15)
public_codes = secrets.map(lambda secret: RoomCode.for_relay(secret, PUBLIC, own=False))
OWN = RoomCode.for_relay("7" * 15, "http://relay.example:3340", own=True)


def read(text, relay=None):
    return find_room_code(text, relay) or refuse_broken_code(text)


def test_a_code_and_its_keys_never_change():
    code = RoomCode.for_relay("0123456789ABCDE", PUBLIC, own=False)
    keys = keys_of(code.secret)
    assert (str(code), keys.host[:4].hex(), keys.password[:4].hex(), keys.invite[:4]) == (
        "4EN01-23456-789AB-CDEP9",
        "38f9df03",
        "587de521",
        "NVPF",
    )
    assert code.names("euc1-1.relay.example") and not code.names("use1-1.relay.example")
    assert keys_of(new_secret()) != keys_of(new_secret())


@given(public_codes)
def test_a_code_may_be_retyped_loosely(code):
    loose = str(code).lower().replace("0", "o").replace("1", "l")
    assert read(str(code)) == read(loose.replace("-", " ")) == read(loose.replace("-", "")) == code


@given(public_codes, st.integers(0, 22), st.sampled_from(ALPHABET + "U"))
def test_any_one_wrong_symbol_or_swap_is_called_mistyped(code, place, symbol):
    right = str(code)
    wrong = right[:place] + symbol + right[place + 1 :]
    swapped = right[:place] + right[place : place + 2][::-1] + right[place + 2 :]
    for typed in (wrong, swapped):
        if typed != right and [len(group) for group in typed.split("-")] == [5] * 4 and set(typed) & set("0123456789"):
            with pytest.raises(TransportError, match="mistyped"):
                read(typed)


@given(public_codes, st.integers(6, 22))
def test_a_cut_code_is_called_cut(code, length):
    with pytest.raises(TransportError, match="cut short"):
        read(str(code)[:length])


def test_a_relay_of_ones_own_travels_in_the_code_or_is_given_beside_it():
    assert read(f"{OWN}.") == read(str(OWN).upper()) == read(OWN.short, "http://relay.example:3340/") == OWN
    with pytest.raises(TransportError, match="goes on with an @"):
        read(OWN.short)
    with pytest.raises(TransportError, match="another relay"):
        read(str(OWN)[:-2])


@pytest.mark.parametrize(
    "name", ["alice-macbk", "gamer-house-pc", "build-node1-eu", "3dbox", "4f2a9c81be07", "2001:db8::1"]
)
def test_a_machines_name_is_no_code(name):
    assert read(name) is None


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" Relay.Example.org ", "https://relay.example.org"),
        ("https://relay.example.org.:443/", "https://relay.example.org"),
        ("HTTP://[::1]:3340", "http://[::1]:3340"),
    ],
)
def test_a_relay_has_one_spelling(typed, url):
    assert parse_relay(typed) == url


@pytest.mark.parametrize("typed", ["", "ftp://a", "https://", "https://a/b", "https://me@a", "a b", "a:0"])
def test_what_is_no_relay_is_refused(typed):
    with pytest.raises(TransportError, match="is not a relay"):
        parse_relay(typed)


@given(st.text("htps:/.a1[]4 ", max_size=16) | st.text())
def test_an_accepted_relay_reads_back_the_same(typed):
    url = None
    with contextlib.suppress(TransportError):
        url = parse_relay(typed)
    assert url is None or parse_relay(url) == url
