"""The pages, worked with a gamepad alone, on the toy world where the picture does not matter."""

import contextlib
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pygame
import pytest
from processes import CIRCUIT, ROOT
from staging import Pad, home_of, key, staged, until, window

from lockstep import Address, RoomCode
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.facts.view import ResultsView, is_racing
from multiverse_p2p.matches.opening import open_match
from multiverse_p2p.matches.saved.recording import own_shelf
from multiverse_p2p.matches.setup.settings import read_settings, settings_path
from multiverse_p2p.system.files import data_folder
from multiverse_p2p.ui import fonts, text, words
from multiverse_p2p.ui.devices import Human, Wheel
from multiverse_p2p.ui.pages import look
from multiverse_p2p.ui.pages.front import FrontPage
from multiverse_p2p.ui.pages.home import Home
from multiverse_p2p.ui.pages.items import Field
from multiverse_p2p.ui.worlds import Worlds

__all__ = ["window"]


def test_two_presses_start_a_race_and_every_choice_reaches_the_plan(window):
    home, pad = home_of(window)
    pad.press("A", "A")
    assert (home.wish.mode, home.wish.world, home.wish.choices.grid) == ("solo", "tour", (1, 2, 3, 0))
    pad.press("B")
    pad.on("Split screen")
    pad.on("Track")
    pad.on("Mirage")
    for label in ("Weather", "Time", "Laps", "Players", "Bots' skill", "Races"):
        pad.on(label, "DPAD_RIGHT")
    pad.on("Start")
    chosen = home.wish.choices
    assert (home.wish.mode, chosen.track.name, chosen.weather, chosen.time) == ("local", "Mirage", "rain", "dusk")
    assert (chosen.seats, chosen.bots, chosen.bot) == (4, 1, "hard")
    assert (chosen.laps, chosen.races, chosen.next_tracks) == (1, 2, True)


@pytest.mark.parametrize(("flags", "seats"), [((), 4), (("--seats", 2), 2), (("--seats", 3), 3), (CIRCUIT, 2)])
def test_the_menu_has_the_seats_that_were_asked_for_or_else_all(window, run, monkeypatch, flags, seats):
    plans = []
    monkeypatch.setattr("multiverse_p2p.ui.app.run_window", lambda plan, *_: plans.append(plan))
    assert run(*flags)[0] == 0
    home = Home(window, Worlds(), None, *plans)
    home.pages.open(FrontPage(home))
    Pad(home.pages).press("A", "A")
    assert (home.wish.choices.seats, home.wish.choices.bots) == (seats, seats - 1)


def test_join_takes_the_hosts_whole_line_and_explains_an_empty_one(window, ring):
    home, pad = home_of(window, world="ring")
    pad.on("Join")
    home.pages.handle(key(pygame.K_RETURN))
    assert home.wish is None and home.pages.top.problem
    home.pages.handle(pygame.Event(pygame.TEXTINPUT, text="python launcher.py --join [::1]:9 --world ring"))
    home.pages.handle(key(pygame.K_RETURN))
    assert (home.wish.mode, home.wish.address, home.wish.world) == ("join", Address("::1", 9), "ring")


def test_join_has_one_field_that_nothing_older_can_overrule(window, ring, monkeypatch):
    code = RoomCode.for_relay("0123456789ABCDE", "relay.example", own=False)
    (data_folder() / "last-address.txt").write_text("192.168.1.20")  # as the first release wrote it
    sent = f"`multiverse-p2p --join {code.short[:8]}\u200b{code.short[8:]} --world his`."
    monkeypatch.setattr(pygame.scrap, "get_text", lambda: sent)
    home, pad = home_of(window)
    pad.on("Join")
    pad.on("Join again")
    assert home.wish.address == Address("192.168.1.20", 27150)
    home.pages.handle(pygame.Event(pygame.KEYDOWN, key=pygame.K_v, mod=pygame.KMOD_CTRL))
    pad.on("Watch")
    assert (home.wish.mode, home.wish.code, home.wish.world) == ("watch", code, None)


def test_only_internet_contacts_a_relay_and_a_menu_user_is_given_no_command(window, ring):
    home, pad = home_of(window, world="ring")
    pad.on("Host")
    plans = []
    for _ in range(3):
        pad.on("Open the room")
        plans.append(home.wish)
        pad.on("Open to")
    assert [(plan.online, plan.invite) for plan in plans] == [(False, None), (True, None), (False, "")]
    printed = []
    plan = replace(plans[2], address=Address("127.0.0.1", 0))
    open_match(plan, MatchReport(), announce=printed.append, load=lambda *_: ring).abandon()
    invitation = printed[-1]
    assert words.join_lines(invitation) == [f"{invitation.addresses[0]} {invitation.code}"]


def test_settings_hold_at_once_and_are_saved_among_the_first_releases_lines(window, ring):
    released = (ROOT / "tests/matches/released/settings.ini").read_text() + "# mine\nBot = hard\n"
    settings_path().write_text(released)
    home, pad = home_of(window, world="ring")
    pad.on("Settings")
    pad.on("Your name", "A", "DPAD_DOWN", "A", "DPAD_RIGHT", "DPAD_RIGHT", "A", "B")
    pad.on("Volume", "DPAD_RIGHT", "DPAD_RIGHT")
    pad.on("Keys")
    pad.on("Throttle")
    home.pages.handle(key(pygame.K_UP))
    assert "second throttle" in home.pages.top.news and not window.devices.layouts.clashes
    pad.press("B")
    pad.on("Gamepad")
    pad.on("Brake", "A", "B")
    pad.press("B")
    pad.on("Split screen players")
    pad.on("Swap Orange and Blue")
    wanted = {"second name": "Ad", "volume": 10, "throttle": "up", "second throttle": "place w", "pad brake": "b"}
    for settings in (window.settings, read_settings()):
        assert {name: settings[name] for name in wanted} == wanted
    assert settings_path().read_text().count("\n") == released.count("\n") and read_settings()["bot"] == "hard"
    window.set_in_menu(False)
    window.devices.handle(key(pygame.K_UP))
    assert [Human(window.devices, seat)(None).throttle for seat in (0, 1)] == [10, 0]


def test_a_wheel_that_is_plugged_in_during_a_race_is_mentioned_and_bound_by_its_name(window, ring):
    player = match, stage, pad = staged(window, ring, mode="solo")
    until(lambda: match.view.state.tick == 5, player)
    window.devices.wheels[7] = Wheel(SimpleNamespace(get_numaxes=lambda: 0), "Pedals #1")
    stage._handle(pygame.Event(pygame.JOYDEVICEADDED, device_index=0))
    assert "Pedals #1 can be bound under Settings" in stage._notes(match.view)
    pad.press("START")
    for label in ("Settings", "Wheel", "Throttle"):
        pad.on(label)
    stage._handle(pygame.Event(pygame.JOYAXISMOTION, instance_id=7, axis=0, value=-1))
    assert read_settings()["wheel throttle"] == "axis 0 from 0 to -1 on pedals #1"
    assert window.devices.wheel_hints() == []
    match.close()


def test_a_split_screen_series_pauses_for_a_lost_pad_and_ends_on_a_podium(window, ring):
    player = match, stage, pad = staged(window, ring, mode="local", seats=4, bots=1, races=2, name="Ada")
    until(lambda: match.view.state.tick == 5, player)
    stage._draw()
    stage._handle(pygame.Event(pygame.JOYDEVICEREMOVED, instance_id=7))
    until(lambda: match.view.paused, player)
    assert (match.view.state.tick, match.view.seats) == (5, (0, 1, 2))
    pad.on("Go on")
    until(lambda: isinstance(match.view, ResultsView), player)
    pad.on("Change the race")
    pad.on("Cars", "DPAD_LEFT")
    pad.on("Start")
    until(lambda: match.view.series.over, player)
    stage._draw()
    assert stage._pages.top.title == "Ada wins the series" and match.view.state.seats == 3
    match.close()

    home, pad = home_of(window, world="ring")
    pad.on("Replays")
    pad.press("A")
    assert home.pages.top._summary.best_lap == match.view.state.standings[0].best_lap // 30 * 30
    pad.on("Verify, and enter its laps")
    assert home.pages.top.news.startswith("It verifies")
    pad.on("Delete")
    pad.on("Delete it")
    assert len(list(own_shelf().iterdir())) == 1 and home.pages.top.title == "Replays"


def test_a_room_waits_for_everyone_and_its_host_can_remove_someone(window, ring):
    host = staged(window, ring, mode="host", name="Ada", address=Address("127.0.0.1", 0))
    until(lambda: host[0].view.invitation, host)
    guest_of = partial(staged, window, ring, address=host[0].view.invitation.addresses[0])
    guest, fan = guest_of(mode="join", name="Bo"), guest_of(mode="watch", name="Cy")
    with contextlib.closing(fan[0]), contextlib.closing(guest[0]), contextlib.closing(host[0]):
        wait = lambda condition: until(condition, host, guest, fan)  # noqa: E731
        wait(lambda: all(match.view.room and len(match.view.room.members) == 3 for match, *_ in (host, guest, fan)))
        host[2].on("Laps", "DPAD_RIGHT")
        host[2].on("Ready")
        wait(lambda: guest[0].view.room.laps == 2 and guest[0].view.room.members[0].ready)
        assert not host[0].view.room.playing and host[1]._pages.top.subtitle != "Starting"
        host[2].on("Remove someone")
        host[2].on("Cy")
        until(lambda: len(host[0].view.room.members) == 2, host, guest)
        guest[2].on("Ready")
        until(lambda: is_racing(guest[0].view), host, guest)
        assert guest[1]._pages.top is None and guest[0].view.names == ("Ada", "Bo")


def test_a_field_that_overflows_shows_what_was_typed_last(window):
    def drawn(value):
        screen = pygame.Surface((420, 40))
        look.draw_item(screen, screen.get_rect(), Field("Code", value, lambda _: None), 6, chosen=False)
        return pygame.image.tobytes(screen, "RGB")

    assert drawn("W" * 60 + "1") != drawn("W" * 60 + "2")


@pytest.mark.parametrize("names", ["山田 太郎", "민수 지훈", "שלום עולם", "น้ำ ฟ้า", "Đặng Ngọc"])
def test_a_name_is_drawn_in_a_font_that_has_its_letters(window, names):
    if not any(fonts._covers(path, names.replace(" ", "")) for path in fonts._system_fonts()):
        pytest.skip("this system has no font for it")
    assert all(fonts._covers(run.face.path, run.words.replace(" ", "")) for run in fonts.runs_of(f"1  {names} wins"))
    first, second = (pygame.image.tobytes(text.text(name, 40, text.WHITE), "RGBA") for name in names.split())
    assert first != second, "rows of boxes would be alike"
