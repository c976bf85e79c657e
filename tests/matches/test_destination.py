"""Whatever a host prints or copies, as a chat may leave it."""

import contextlib
import random
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lockstep import Address, LockstepError, RoomCode, invite_secret
from multiverse_p2p.matches.facts.room import Invitation
from multiverse_p2p.matches.setup.destination import MOST_LETTERS, Destination, read_destination
from multiverse_p2p.matches.setup.lobby import DEFAULT_PORT
from multiverse_p2p.system.errors import MultiverseError
from multiverse_p2p.ui import words

INVITE = "ABCDEFG-2345677-HIJKLMN-OPQRS"
CODE = RoomCode.for_relay("0123456789ABCDE", "relay.example", own=False)
HOME = Address("192.168.1.20", DEFAULT_PORT)

hosts = st.ip_addresses().map(str) | st.sampled_from(["ada-pc", "ada.example.org", "localhost"])
addresses = st.builds(Address, hosts, st.just(DEFAULT_PORT) | st.integers(1, 65535))
invites = st.tuples(*(st.text("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", min_size=n, max_size=n) for n in (7, 7, 7, 5)))
relays = st.sampled_from(["relay.example.org", "http://198.51.100.3:3340", "http://[2001:db8::1]:3340"])
secrets = st.text("0123456789ABCDEFGHJKMNPQRSTVWXYZ", min_size=15, max_size=15)
codes = st.builds(RoomCode.for_relay, secrets, relays, st.booleans())
worlds = st.sampled_from([None, "tour", "circuit", "Ada's worlds/rain 2"])
invitations = st.builds(
    Invitation, st.lists(addresses, min_size=1, max_size=2).map(tuple), st.none() | invites.map("-".join), worlds
) | st.builds(Invitation, st.just(()), st.none(), worlds, codes)

CHATS = {
    "as it is": lambda text: text,
    "backticks": lambda text: f"`{text}`",
    "a block": lambda text: f"```\n{text}\n```",
    "quotes": lambda text: f'"{text}"',
    "curly quotes": lambda text: f"\u201c{text}\u201d.",
    "a full stop": lambda text: f"{text}.",
    "bold": lambda text: f"**{text}**!",
    "capitals": str.upper,
    "long dashes": lambda text: text.replace("--", "\u2014").replace("-", "\u2011"),
    "hard spaces": lambda text: text.replace(" ", "\xa0"),
    "wrapped at spaces": lambda text: text.replace(" ", "\r\n"),
    "wrapped at dashes": lambda text: text.replace("-", "-\n"),
    "quoted in a reply": lambda text: "> " + text.replace(" ", "\n> "),
}


def read(text):
    return read_destination(text, DEFAULT_PORT)


def assert_leads_to(invitation, text):
    found = read(text)
    assert found.code == invitation.room_code
    if invitation.addresses:
        assert found.address._replace(host=found.address.host.lower()) == invitation.addresses[0]
    assert (found.invite and invite_secret(found.invite)) == (invitation.code and invite_secret(invitation.code))


@settings(max_examples=60)
@given(invitations, st.booleans(), st.integers(0, 999))
def test_whatever_the_host_prints_or_copies_survives_a_chat(invitation, from_menu, seed):
    lines = words.join_lines(replace(invitation, from_menu=from_menu))
    for text in (lines[0], words.invitation_text(invitation)):
        for chat in CHATS.values():
            assert_leads_to(invitation, chat(text))
        place = random.Random(seed).randrange(len(text))
        assert_leads_to(invitation, f"{text[:place]}\u200b{text[place:]}")
    assert_leads_to(invitation, "\n  ".join(["Ready. Your friend types:", *lines]))
    named = not from_menu and invitation.world != "tour"
    assert read(lines[0]).world == (invitation.world if named else None)


@pytest.mark.parametrize(
    "invitation",
    [
        Invitation((Address("192.168.1.20", 27151),), INVITE, "circuit"),
        Invitation((Address("2001:db8::1f", 9),), None, None),
        Invitation((), None, "circuit", RoomCode.for_relay("7" * 15, "http://relay.example.org:3340", own=True)),
    ],
)
def test_a_line_may_be_wrapped_at_any_place(invitation, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["launcher.py"])
    (line,) = words.join_lines(invitation)
    for place in range(len(line)):
        assert_leads_to(invitation, f"{line[:place]}\n{line[place:]}")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"come and race! the code is {CODE}, be quick", Destination(code=CODE)),
        (f"python launcher.py --join 10.0.0.5 --invite {INVITE} {CODE}", Destination(code=CODE)),
        ("I'm at 192.168.1.20, see you at 8", Destination(address=HOME)),
        ("--join 192.168.1.20 2 seats left", Destination(address=HOME)),
        ("Friends join at 192.168.1.20, 10.0.0.3", Destination(address=HOME)),
        (f"192.168.1.20 Invite code: {INVITE}", Destination(address=HOME, invite=INVITE)),
        ("--watch=192.168.1.20", Destination(address=HOME)),
        (" tcp://ada-pc : 9/ ", Destination(address=Address("ada-pc", 9))),
        ("_pc_.local", Destination(address=Address("_pc_.local", DEFAULT_PORT))),
    ],
)
def test_talk_around_it_does_not_matter(text, wanted):
    assert read(text) == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" `` ", "give the code or the address"),
        (INVITE, "the host's address too"),
        (f"--join 192.168.1.20 --invite {INVITE[:-2]}", "not an invite code"),
        (f"192.168.1.20 {INVITE[:-2]}", "not an invite code"),
        (f"`{str(CODE)[:-3]}`", "cut short: it has 17 of its 20"),
        (f"multiverse-p2p --join {str(CODE).replace('A', 'B')}", "mistyped"),
        (str(CODE).replace("E", "EEE"), "mistyped"),
        (str(CODE)[6:], "cut short"),
        ("see you there", "not an address"),
        ("192.168.1.20:99999", "port"),
        ("1" * (MOST_LETTERS + 1), "too long"),
    ],
)
def test_each_fault_has_its_own_message(text, cause):
    with pytest.raises((MultiverseError, LockstepError), match=cause):
        read(text)


@given(
    st.text() | st.lists(st.sampled_from([*" '@-.:[]2a", "--join ", "--world ", "--invite ", CODE.short])).map("".join)
)
def test_any_text_gives_one_destination_or_a_message(text):
    with contextlib.suppress(MultiverseError, LockstepError):
        found = read(text)
        assert bool(found.code) != bool(found.address)
