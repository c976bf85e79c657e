"""A guest that lacks the host's world, on loopback."""

import contextlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pygame
import pytest
from damage import write_frames_world
from party import Party

from lockstep import Fetcher
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.facts.travel import WorldComing, WorldOffered
from multiverse_p2p.matches.opening import open_match
from multiverse_p2p.matches.setup.lobby import Cancelled
from multiverse_p2p.matches.setup.plan import plan_of
from multiverse_p2p.system.errors import WorldError
from multiverse_p2p.ui import app
from multiverse_p2p.ui.pages.offer import sending_items
from multiverse_p2p.ui.pages.room import status
from multiverse_p2p.worlds.bundle import find_world, received_shelf
from multiverse_p2p.worlds.packs import pack, unpack

SENDING = "multiverse_p2p.matches.loops.sending"


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    folder = write_frames_world(tmp_path_factory.mktemp("host") / "mine")
    (folder / "LICENSE").write_text("Free to all.")
    return folder


@pytest.fixture
def party(monkeypatch):
    monkeypatch.setattr("multiverse_p2p.matches.facts.choices.COUNTDOWN_TICKS", 3)
    monkeypatch.setattr("multiverse_p2p.matches.opening._warm_step_s", lambda race: 0.001)
    with contextlib.ExitStack() as stack:
        yield Party(stack)


def host_of(party, world, **flags):
    return party.host(world=str(world), laps=None, ticks=5, driver="random", **flags)


def meanwhile(party, work, also=lambda: None):
    """The room goes on while a guest does this."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        party.until(lambda: also() or future.done())
    return future.result()


def join(party, also=lambda: None, announce=lambda event: None, cancelled=lambda: False, **flags):
    plan = plan_of(mode="join", address=party.address, name="Bo", backend="cpu", driver="random", **flags)
    guest = meanwhile(party, lambda: open_match(plan, MatchReport(), None, announce, cancelled), also)
    party.adopt(guest)
    return guest


def kept():
    return sorted(path.name for path in received_shelf().glob("*"))


def test_a_guest_is_told_of_the_world_and_then_races_in_it_and_keeps_it(party, mine, run):
    host = host_of(party, mine)
    flags = ("--join", party.address, "--headless", "--driver", "random", "--backend", "cpu", "--world", "mine")
    status, _, err = meanwhile(party, lambda: run(*flags))
    assert status == 1 and f"'mine' ({len(pack(mine)) / 2**20:.1f} MB)" in err and "--accept-world" in err
    assert kept() == []
    status, out, _ = meanwhile(party, lambda: run(*flags, "--accept-world"))
    assert status == 0 and "Fetching" in out and "Licence: MIT" in out and host.report.checksum in out
    assert kept() == [find_world("mine").name] and (find_world("mine") / "LICENSE").read_text() == "Free to all."


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminal")
@pytest.mark.parametrize(("typed", "status"), [(b"\n", 1), (b" Yes\n", 0)])
def test_a_headless_guest_is_asked_on_its_terminal(party, mine, run, monkeypatch, typed, status):
    host_of(party, mine)
    keys, terminal = os.openpty()
    with open(keys, "wb", 0) as keyboard, open(terminal) as stdin:  # noqa: PTH123
        monkeypatch.setattr("sys.stdin", stdin)
        keyboard.write(typed)
        result = meanwhile(party, lambda: run("--join", party.address, "--headless", "--backend", "cpu"))
    assert result[0] == status and "licence: MIT). Fetch it?" in result[2] and len(kept()) == 1 - status


@pytest.mark.parametrize(("key", "races"), [(pygame.K_ESCAPE, 0), (pygame.K_RETURN, 1)])
def test_a_guest_with_a_window_is_asked_there(party, mine, run, monkeypatch, key, races):
    host_of(party, mine)
    raced = []
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(app.Stage, "run", lambda stage: raced.append(stage._match.world.bundle.name))
    press = pygame.Event(pygame.KEYDOWN, key=key, mod=0)
    monkeypatch.setattr(app.OfferPage, "draw_side", lambda *_: pygame.event.post(press))
    status, _, err = meanwhile(party, lambda: run("--join", party.address, "--backend", "cpu"))
    assert status == 0, err
    assert raced == kept() and len(raced) == races


def test_a_host_with_a_window_is_asked_until_it_says_yes(party, mine):
    host = host_of(party, mine, headless=False)
    questions = set()

    def press(place):
        if items := sending_items(host, host.view.room):
            questions.add(status(host.view.room))
            items[place].action()

    with pytest.raises(WorldError, match="the host chose not to send it"):
        join(party, lambda: press(1), accept_world=True)
    assert questions == {"Send your world 'mine' to Bo?"} and not list(received_shelf().glob("mine*"))
    assert join(party, lambda: press(0), accept_world=True).world.bundle.identity == host.world.bundle.identity


def test_a_yes_is_only_to_the_world_that_was_offered(party, mine):
    host_of(party, mine)
    with pytest.raises(WorldOffered) as offered:
        join(party)
    other = type(offered.value.offer)("mine", 1000, 1, "MIT")
    with pytest.raises(WorldOffered):
        join(party, accepted=other)


def test_another_try_goes_on_from_what_had_come(party, mine, monkeypatch):
    host_of(party, mine)
    heard = []
    held = []
    fetch = Fetcher.fetch
    monkeypatch.setattr(Fetcher, "fetch", lambda self, start: held.append(len(start)) or fetch(self, start))
    monkeypatch.setattr("lockstep.protocol.handout.flow.MOST_PIECES", 1)

    def has_begun():
        return any(isinstance(event, WorldComing) and event.percent for event in heard)

    with pytest.raises(Cancelled):
        join(party, announce=heard.append, cancelled=has_begun, accept_world=True)
    join(party, accept_world=True)
    assert held[0] == 0 < len(pack(mine)) // 5 <= held[1] and kept() == [find_world("mine").name]


def test_an_earlier_world_of_that_name_does_not_stand_in_for_the_hosts(party, mine, ring):
    unpack(pack(mine))
    host = host_of(party, "ring")
    assert join(party, world="mine").world.bundle.identity == host.world.bundle.identity


@pytest.mark.parametrize(
    ("target", "value", "reason"),
    [
        ("multiverse_p2p.matches.loops.receiving.MOST_PACK_BYTES", 1000, "MB is taken"),
        ("multiverse_p2p.worlds.packs.MOST_PACK_BYTES", 1000, "cannot be sent: .* larger than"),
        (f"{SENDING}.TravellingWorld", int, "does not travel"),
        (f"{SENDING}.pack", lambda folder: b"rubbish", "not a pack"),
        (f"{SENDING}.pack", lambda folder: pack(find_world("tour")), "not what was asked for"),
    ],
)
def test_a_world_that_cannot_come_says_why_and_leaves_nothing(party, mine, monkeypatch, target, value, reason):
    monkeypatch.setattr(target, value)
    host_of(party, mine)
    with pytest.raises(WorldError, match=reason):
        join(party, accept_world=True)
    assert kept() == []
