"""The document's limits, its bytes and its share code."""

import contextlib
import dataclasses
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from multiverse_p2p import load_track
from multiverse_p2p.tracks.document import THEMES, Track, is_text
from multiverse_p2p.tracks.faults import TrackError
from multiverse_p2p.tracks.formats import toml
from multiverse_p2p.tracks.importing import from_sketch

HARBOUR = Track("Harbour", ((0, 0), (2200, 0), (2600, 900), (1200, 1600), (-300, 1100)))


def test_the_format_never_changes():
    assert HARBOUR.code == "MVTDQAACADYA5EGC4TCN52XEAAAWARABIAGRAHO6FPYBK3RPZYH4Q2HB6A"
    assert HARBOUR.identity == "783155a0baec8d17f38a7ad4d9d6f996"


@settings(max_examples=40)
@given(
    name=st.text(st.characters().filter(is_text), min_size=1, max_size=60).map(str.strip).filter(bool),
    theme=st.sampled_from(THEMES),
    width_dm=st.integers(80, 160),
    shift=st.integers(-97_000, 97_000),
)
def test_bytes_code_and_file_hold_one_document(name, theme, width_dm, shift):
    track = Track(name, tuple((x + shift, y - shift) for x, y in HARBOUR.points), theme, width_dm)
    assert re.fullmatch("[A-Z2-7]+", track.code)
    assert Track.from_bytes(track.to_bytes()) == load_track(track.code) == track
    assert from_sketch(toml.read(toml.write(track))) == track


def test_identity_follows_all_but_the_name():
    changes = [{"theme": "city"}, {"width_dm": 121}, {"points": HARBOUR.points[::-1]}, {"name": "Port"}]
    same = [dataclasses.replace(HARBOUR, **change).identity == HARBOUR.identity for change in changes]
    assert same == [False, False, False, True]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "x" * 61}, "1 to 60 characters"),
        ({"name": "a\x1b[2J"}, "control character"),
        ({"name": "a\u202eb"}, "control character"),
        ({"theme": "moon"}, "choose from meadow"),
        ({"width_dm": 170}, "8 to 16 m wide"),
        ({"points": ((0, 0), (2000, 0))}, "3 to 2,000 points"),
        ({"points": ((0, 0), (100, 0), (0, 100))}, "this one is 34 m"),
        ({"points": ((0, 0), (99_000, 0), (0, 99_000))}, "150 to 30,000 m"),
        ({"points": ((0, 0), (2000, 0), (2000, 0), (0, 900))}, "point 3 lies on the point before"),
        ({"points": ((0, 0), (10**30, 0), (0, 900))}, "point 2 is more than 10,000 m"),
    ],
)
def test_limits_are_named(change, cause):
    with pytest.raises(TrackError, match=cause):
        dataclasses.replace(HARBOUR, **change)


def test_received_bytes_are_checked_like_a_file():
    crossed = Track("Eight", ((0, 0), (2000, 1000), (2000, 0), (0, 1000)))
    with pytest.raises(TrackError, match="crosses itself"):
        Track.from_bytes(crossed.to_bytes())


@given(st.integers(0, 30), st.integers(0, 3), st.binary(max_size=6))
def test_damaged_bytes_are_refused_or_are_exactly_another_track(start, removed, added):
    data = HARBOUR.to_bytes()
    data = data[:start] + added + data[start + removed :]
    with contextlib.suppress(TrackError):
        assert Track.from_bytes(data).to_bytes() == data


@pytest.mark.parametrize(
    "send",
    [
        str.lower,
        "`{}`".format,
        ' "{}". \n'.format,
        lambda code: "\r\n".join(re.findall(".{1,20}", code)),
        lambda code: code[:30] + "\u200b" + code[30:],
    ],
)
def test_a_code_survives_a_chat(send):
    assert load_track(send(HARBOUR.code)) == HARBOUR


def test_every_single_slip_is_named():
    code = HARBOUR.code
    for index, letter in enumerate(code):
        before, after = code[:index], code[index + 1 :]
        slips = [before + typed + after for typed in ("", "A", "B", "0", "/", letter * 2)]
        for slip in {*slips, before + after[:1] + letter + after[1:]} - {code}:
            with pytest.raises(TrackError, match="slip"):
                load_track(slip)


def test_a_code_that_is_cut_short_says_so():
    with pytest.raises(TrackError, match=f"cut short .* 30 characters and should have {len(HARBOUR.code)}"):
        load_track(HARBOUR.code[:30])


def test_a_newer_format_leaves_an_older_tracks_identity_and_bytes_alone(monkeypatch):
    old = load_track("mirage").to_bytes()
    identity = Track.from_bytes(old).identity
    with pytest.raises(TrackError, match="format 2"):
        Track.from_bytes(b"\2" + old[1:])
    monkeypatch.setattr("multiverse_p2p.tracks.document._VERSIONS", (1, 2))
    older, newer = Track.from_bytes(old), Track.from_bytes(b"\2" + old[1:])
    assert (older.identity, older.to_bytes()) == (identity, old)
    assert newer.version == 2 and newer.identity != identity
