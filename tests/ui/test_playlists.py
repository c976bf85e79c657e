"""Playlists and votes, medals in the list of tracks, and what the menu remembers."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import CIRCUIT
from staging import home_of, staged, until, window

from lockstep import Address, Member
from multiverse_p2p import MultiverseError, load_track
from multiverse_p2p.matches.facts.choices import Choices
from multiverse_p2p.matches.facts.playlist import ballot_of, built_in_from, elected
from multiverse_p2p.matches.facts.view import is_racing
from multiverse_p2p.matches.saved.records import Course, Record, submit
from multiverse_p2p.matches.setup.plan import plan_of
from multiverse_p2p.system.files import data_folder
from multiverse_p2p.ui.text import MEDAL_COLOURS

__all__ = ["window"]


def names(tracks):
    return [track.name for track in tracks]


def test_a_playlist_goes_round_and_a_track_that_is_put_in_between_loses_none_of_it(tour):
    choices = plan_of(playlist=["mirage", "Ribbon", "Dust bowl"]).choices
    raced = []
    for number in range(5):
        if number == 1:
            choices = replace(choices, track=load_track("Switchback"))
        raced.append(choices.track)
        choices = choices.after_race((0, 1), tour.abilities)
    assert choices.races == 3 and names(raced) == ["Mirage", "Switchback", "Ribbon", "Dust Bowl", "Mirage"]


def test_an_heirs_note_has_the_hosts_own_tracks_and_never_names_a_file(tmp_path):
    own = replace(load_track("Dust Bowl"), name="Mine")
    choices = Choices().with_playlist([own, load_track("Mirage")], vote=True)
    assert Choices.from_note(choices.to_note(), own) == choices
    assert Choices.from_note(json.dumps({"playlist": [str(tmp_path / "a.toml")]}), None) is None
    with pytest.raises(MultiverseError, match="at most 12"):
        Choices().with_playlist([own] * 13)


@given(st.recursive(st.none() | st.integers() | st.text("MVTirage"), st.lists, max_leaves=4))
def test_any_noted_playlist_gives_tracks_or_nothing(playlist):
    choices = Choices.from_note(json.dumps({"playlist": playlist}), None)
    assert choices is None or all(track.length_m for track in choices.playlist)


def test_most_votes_win_a_tie_goes_to_the_earlier_and_old_or_absent_votes_lapse():
    playlist = built_in_from(load_track("Mirage"))
    first, second, third = (candidate.note for candidate in ballot_of(playlist, (), "4"))

    def winner(*notes, last_race="4", connected=True):
        members = [Member(number, "", True, None, False, connected, 0, note) for number, note in enumerate(notes)]
        return elected(ballot_of(playlist, members, last_race)).name

    assert [winner(third, third, first), winner(third, second), winner("junk")] == ["Ribbon", "Switchback", "Mirage"]
    assert winner(third, last_race="5") == winner(third, connected=False) == "Mirage"


@pytest.mark.parametrize("flags", [(*CIRCUIT, "--host", "--vote"), ("--solo", "--playlist", "Mirage", "--track", "x")])
def test_a_playlist_that_cannot_be_honoured_is_bad_usage(run, flags):
    status, _, err = run(*flags, "--headless", *(("--bind", "127.0.0.1") if "--host" in flags else ()))
    assert status == 2 and ("--vote needs another world" in err or "leave out --track" in err)


def test_the_menu_makes_a_playlist_and_remembers_it_unless_flags_choose(window):
    home, pad = home_of(window)
    pad.on("Race")
    pad.on("Weather", "DPAD_RIGHT")
    pad.on("After a race", "DPAD_LEFT")
    pad.on("Playlist")
    for label in ("Ribbon", "Mirage", "Clover Park", "Done"):
        pad.on(label)
    pad.on("After a race", "DPAD_LEFT", "DPAD_RIGHT")
    home, pad = home_of(window)
    pad.press("A", "A")
    chosen = home.wish.choices
    assert (names(chosen.playlist), chosen.track.name) == (["Ribbon", "Mirage"], "Ribbon")
    assert (chosen.races, chosen.weather) == (2, "rain")
    assert home_of(window, laps=2)[0].choices.playlist == ()
    while home.world != "circuit":
        pad.on("World")
    assert home_of(window)[0].world == "circuit" and home_of(window, world="tour")[0].choices.races == 2


def test_a_damaged_memory_is_forgotten(window):
    home, pad = home_of(window)
    pad.press("A", "A")
    path = data_folder() / "menu.json"
    saved = path.read_bytes()
    dice = random.Random(1)
    for _ in range(25):
        at = dice.randrange(len(saved))
        path.write_bytes(saved[:at] + dice.choice([b"", b"9", b"[", b"\xff"]) + saved[at + 1 :])
        assert home_of(window)[0].choices.track == home.choices.track


def test_the_list_of_tracks_has_our_best_lap_and_its_medal(window):
    home, pad = home_of(window)
    course = Course(home.identity, load_track("Mirage").identity, home.choices.conditions)
    submit(course, Record("Ada", 1_500_000, 0, None))
    submit(course, Record("Bo", 1_200_000, 0, None, own=False))
    (course.folder / "medals.txt").write_text("[1400000, 1600000, 1800000]")
    pad.on("Race")
    pad.on("Track")
    timed = [(item.label, item.value, item.dot) for item in home.pages.top.items() if item.value]
    assert timed == [("Mirage", "0:50.000", MEDAL_COLOURS["silver"])]


def test_start_with_bots_shows_whom_it_waits_for(window, ring):
    host = staged(window, ring, mode="host", name="Ada", seats=3, address=Address("127.0.0.1", 0))
    until(lambda: host[0].view.invitation, host)
    guest = staged(window, ring, mode="join", name="Bo", address=host[0].view.invitation.addresses[0])
    try:
        until(lambda: guest[0].view.room and len(host[0].view.room.members) == 2, host, guest)
        host[2].on("Start with bots")
        until(lambda: guest[0].view.room.bots_fill, host, guest)
        page = host[1]._pages.top
        assert (page.chosen.label, page.subtitle) == ("Wait for more players", "Waiting for Bo to be ready")
        guest[2].on("Ready")
        until(lambda: is_racing(guest[0].view), host, guest)
        assert guest[0].view.names == ("Ada", "Bo", "Green bot")
    finally:
        guest[0].abandon()
        host[0].abandon()
