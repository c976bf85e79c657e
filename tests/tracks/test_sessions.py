"""Sessions as lap timers write them."""

import json
import re

import numpy as np
import pytest
from track_files import closed, degrees, gpx, miss, pit_lane, random_session, session, vbo

from multiverse_p2p import MultiverseError, load_track
from multiverse_p2p.cli import main

SOURCE = load_track("Clover Park")
LINE = SOURCE.centre_line.round(2)[::3]
PLACES = degrees(LINE)


def log(header, row, places=PLACES):
    """`g` and `h` are an accelerometer's, and `x` and `y` the position in metres."""
    shakes = np.random.default_rng(0).normal(0, 0.6, (len(places), 2)).round(2).tolist()
    rows = [
        row.format(t=index / 4, lon=lon, lat=lat, g=g, h=h, x=(lon - 9.28) * 78_847, y=(lat - 45) * 111_132)
        for index, ((lon, lat), (g, h)) in enumerate(zip(places, shakes, strict=True))
    ]
    return "\n".join([header, *rows, ""])


def assert_is_the_lap(track, source=SOURCE, within_m=3):
    found = miss(track, source)
    assert found.length < 0.02 and found.furthest_m < within_m
    assert track.geometry.curvature.sum() * source.geometry.curvature.sum() > 0


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Time,Latitude,Longitude,Accel X,Accel Y", "{t},{lat},{lon},{g},{h}"),
        ("x_acc,y_acc,latitude,longitude\nG,G,deg,deg\n101: acc,101: acc,100: gps,100: gps", "{g},{h},{lat},{lon}"),
        ("G(x),G(y),Gf. X,Gf. Y,Lat.,Lon.", "{g},{h},{g},{h},{lat},{lon}"),
        ("Lat Accel,Long Accel,GPS_Latitude,GPS_Longitude", "{g},{h},{lat},{lon}"),
        ("Lat Accel,Long Accel,PosX,PosY", "{g},{h},{x},{y}"),
        ("Record,Latitude,Longitude,X,Y,Z", "{t},{lat},{lon},{g},{h},1"),
        ("X,Y,lat,lon", "{lon},{lat},{lat},{lon}"),
        ("X,Y,lat,lon", "{x}e1,{y}e1,{lat},{lon}"),
        ("x,y,lat,lon", "{x},{y},0,0"),
        ("Time,Lat,Lon,RPM", "{t},{lat},{lon},\n{t},,,5000\n{t},NaN,NaN,5100"),
        ("Laps,1,2\n" * 9 + "Time,GPS Latitude,GPS Longitude\ns,deg,deg\n", "{t},{lat},{lon}\n# Lap 1: 0:59.1, 3"),
        ("lat,lon" + ",a long channel's name" * 300, "{lat},{lon}"),
    ],
    ids=lambda text: text[:20],
)
def test_the_position_is_found_among_a_loggers_columns(load, header, row):
    assert_is_the_lap(load("a.csv", log(header, row)))


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("Time,Lat Accel,Long Accel", "{t},{g},{h}", "line 1 heads no column lat and lon"),
        ("Time,Speed,RPM", "{t},{x},{y}", "line 1 heads no column lat and lon"),
        ("Time,X,Y", "{t},{g},{h}", "all within 5 m of each other"),
        ("pos_x,pos_y,pos_z", "{x},{g},{y}", "'pos_y' seems to be a height"),
        ("X,Y,lat,lon", "{g},{h},{lat}N,{lon}", "line 2 should have a number in column 3"),
    ],
)
def test_a_log_with_no_position_says_so(load, header, row, cause):
    with pytest.raises(MultiverseError, match=cause):
        load("a.csv", log(header, row))


def test_a_session_is_one_track_however_it_is_saved(load):
    fixes = session(SOURCE, np.random.default_rng(1), laps=3, rate_hz=2)
    text = log("Séance\nTime,Latitude (°),Longitude (°),Accel X,Accel Y", "{t},{lat},{lon},{g},{h}", degrees(fixes))
    files = [
        ("a.csv", text + "99,45.0"),  # the battery ran out
        ("b.CSV", text.upper().replace(",", ";").replace(".", ",").encode("cp1252")),
        ("c.tsv", text.lower().replace(",", "\t").replace("\n", "\r\n").encode("utf-16")),
        ("d.gpx", gpx(fixes)),
    ]
    tracks = [load(*file) for file in files]
    assert len({track.identity for track in tracks}) == 1
    assert_is_the_lap(tracks[0], within_m=5)
    assert_is_the_lap(load("e.vbo", vbo(fixes)), within_m=5)


@pytest.mark.parametrize("seed", range(5))
def test_a_made_up_session_gives_its_lap(load, seed):
    source = load_track("random", seed=seed)
    assert_is_the_lap(load("a.gpx", gpx(random_session(source, np.random.default_rng(seed)))), source, within_m=10)


def test_more_laps_give_a_truer_line(load):
    files = [gpx(session(SOURCE, np.random.default_rng(3), laps, rate_hz=2, drift_m=3)) for laps in (2, 13)]
    one, twelve = (miss(load("a.gpx", file), SOURCE).furthest_m for file in files)
    assert twelve < 3.5 and twelve < 0.7 * one


def test_the_layout_that_was_driven_most_is_taken(load):
    short = np.concatenate([LINE[:40], np.linspace(LINE[40], LINE[-40], 20), LINE[-39:]])
    track = load("a.gpx", gpx(np.concatenate([short, LINE, LINE, LINE, short[:30]])))
    assert_is_the_lap(track)
    assert track.notes[0].startswith("took the mean of 3 laps")


def test_a_first_lap_from_a_pit_lane_beside_the_straight_is_not_the_lap(load):
    out = pit_lane(LINE, 20, 12)[20:-1]
    assert_is_the_lap(load("a.gpx", gpx(np.concatenate([out, LINE[20:], LINE, LINE, LINE]))))


@pytest.mark.parametrize("out_again", [False, True])
def test_the_paddock_is_no_part_of_a_single_lap(load, out_again):
    way = LINE[0] + np.linspace([-20, -150], [0, 0], 25, endpoint=False)
    assert_is_the_lap(load("a.gpx", gpx(np.concatenate([way, closed(LINE), way[::-1]][: 2 + out_again]))))


@pytest.mark.parametrize("laps", [1, 3])
@pytest.mark.parametrize("false", [[0, 0], [2.35, 48.85], [9.29, 45.01], [9.28, 44.996]], ids=str)
def test_fixes_from_before_the_lock_are_left_out(load, false, laps):
    places = [false] * 400 + PLACES[:70] + [false] * 2 + PLACES[70:] + PLACES * (laps - 1)
    track = load("a.csv", log("lat,lon", "{lat},{lon}", places))
    assert_is_the_lap(track)
    assert "left out" in track.notes[0]


def test_a_long_session_at_100_hz(load):
    fixes = session(SOURCE, np.random.default_rng(0), laps=23, rate_hz=100, error_m=0)
    assert len(fixes) > 101_000
    assert_is_the_lap(load("a.csv", "x,y\n" + "".join(f"{x:.2f},{y:.2f}\n" for x, y in fixes.tolist())))


def test_gpx_may_have_a_prefix_on_its_tags(load):
    prefixed = re.sub(r"<(/?)(?=\w)", r"<\1ns2:", gpx(LINE))
    declared = prefixed.replace("creator=", 'xmlns:ns2="http://www.topografix.com/GPX/1/1" creator=')
    assert load("a.gpx", declared) == load("b.gpx", prefixed) == load("c.gpx", gpx(LINE))


def test_a_recording_that_stops_in_a_bend_is_not_closed_by_a_guess(load):
    with pytest.raises(MultiverseError, match=r"stops .* m short of a lap"):
        load("a.gpx", gpx(np.roll(LINE, 90, axis=0)[:160]))


def test_the_track_command_says_what_was_chosen(tmp_path, capsys):
    fixes = session(SOURCE, np.random.default_rng(0), rate_hz=2)
    (tmp_path / "a.csv").write_text(log("t,lat,lon", "{t},{lat},{lon}", degrees(fixes)))
    assert main(["track", str(tmp_path / "a.csv")]) == 0
    assert "Import  read the columns 'lon' and 'lat'\nImport  took the mean of 4 laps, and" in capsys.readouterr().out


def released_files():
    laps = np.concatenate([LINE, LINE, LINE, LINE[:40]])
    way_in = LINE[0] + np.linspace([-100, -200], [0, 0], 30, endpoint=False)
    wobble = np.round(1.5 * np.sin(np.arange(2 * len(laps)) ** 2.0), 2).reshape(-1, 2)
    pieces = [PLACES[50:121], PLACES[:51][::-1], [*PLACES[120:], PLACES[0]]]
    return {
        "laps.gpx": gpx(laps),
        "noisy.gpx": gpx(np.concatenate([way_in, laps + wobble])),
        "both.csv": log("x,y,lat,lon", "{x:.2f},{y:.2f},{lat},{lon}"),
        "equator.csv": log("lat,lon", "{lat},{lon}", ((LINE - LINE[0]) / [111_319, 110_574]).round(8).tolist()),
        "ways.json": json.dumps({"type": "MultiLineString", "coordinates": pieces}),
    }


def test_files_that_release_0_2_read_rightly_keep_their_identity(load):
    assert [load(*file).identity[:12] for file in released_files().items()] == [
        "7f4d7d91caa3",
        "101f450b4a4a",
        "5652fd521101",
        "f31afb9ad240",
        "6cf1166c2254",
    ]
