"""Files as they come, and what `load_track` makes of a name."""

import contextlib
import dataclasses
import datetime
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from processes import ROOT
from track_files import closed, collection, degrees, feature, gpx, kml, osm, overpass, path, vbo, ways_of

from multiverse_p2p import MultiverseError, load_track
from multiverse_p2p.tracks import library
from multiverse_p2p.tracks.built_in import BUILT_IN
from multiverse_p2p.tracks.document import THEMES, Track
from multiverse_p2p.tracks.formats import geojson, table
from multiverse_p2p.tracks.importing import READERS, from_sketch
from multiverse_p2p.tracks.loading import daily
from multiverse_p2p.tracks.survey import distances, steps

CIRCUITS = ROOT.parent / "shared" / "circuits"
SOURCE = load_track("Clover Park")
LINE = SOURCE.centre_line.round(2)[::3]
POINTS = [[0.5, 0.25], [1220.5, -10.75], [1260.25, 90.5], [120.75, 160.5], [-30.5, 110.25]]
HARBOUR = 'name = "Harbour"\npoints = [[0, 0], [220, 0], [260, 90], [120, 160], [-30, 110]]\n'


def rows(template, points=POINTS):
    return "".join(template.format(x=x, y=y, i=index) + "\n" for index, (x, y) in enumerate(points))


def test_a_toml_curve_goes_through_its_points(load):
    track = load("a.toml", HARBOUR)
    assert track == Track("Harbour", ((0, 0), (2200, 0), (2600, 900), (1200, 1600), (-300, 1100)))
    assert distances(np.array(track.points) / 10, closed(track.centre_line)).max() < 0.3
    assert load("b.TOML", "\ufeff" + HARBOUR.replace("name", "Name").replace("]]", "], [0, 0]]")) == track
    assert load("c.toml", HARBOUR + 'theme = "City"\nwidth = 9.5').identity == (
        dataclasses.replace(track, theme="city", width_dm=95).identity
    )


def test_dots_in_a_tomls_words_are_no_key(load):
    text = HARBOUR.replace("Harbour", r"A.B.C.D \"...") + "# it's 1.2.3.4\ntheme = '''city'''"
    assert load("a.toml", text).name == 'A.B.C.D "...'


def test_a_stored_curve_past_the_limit_still_opens_and_can_be_scaled():
    stored = Track("Long", ((-45_000, -26_000), (45_000, -26_000), (0, 52_000)))
    assert Track.from_bytes(stored.to_bytes()).length_m > 30_000
    assert load_track(stored.code, scale=0.1).length_m < 4_000


def test_a_dense_toml_is_simplified_unless_the_game_wrote_it(load, tmp_path):
    dense = load("a.toml", f"points = {SOURCE.centre_line.tolist()}")
    assert len(dense.code) < 1500 and dense.length_m == pytest.approx(SOURCE.length_m, rel=0.002)
    whole = Track("Dense", tuple((round(x * 10), round(y * 10)) for x, y in SOURCE.centre_line))
    library.save(whole, tmp_path / "b.toml")
    assert len(whole.code) > 1500 and load_track(tmp_path / "b.toml") == whole


@pytest.mark.parametrize(
    "text",
    [
        rows("{x},{y}"),
        "# x_m,y_m,w_tr_right_m,w_tr_left_m\n" + rows("{x},{y},5.5,6.5"),
        "\ufeffsep=;\nMy track, 2024\n\nX;Y\n" + rows("{x};{y};\r\n;;").replace(".", ","),
        rows('"{x}","{y}"').replace(".", ","),
        rows("{x}\t{y}").replace(".", ",").replace("-", "\u2212"),
        rows("  {x}   {y}"),
        rows("{i}, {x}, {y}"),
        rows('{x} m,{y} m,"two\nlines"'),
        "Corner,Northing (m),Easting (m)\n" + rows("T{i},{y},{x}") + "Surveyed in May\n",
        "x,y\n" + rows('"{x:,}","{y:,}"') + "Total,1,2\n",
        "x,y\n" + rows("{x},{y}", POINTS[:2]) + "x,y\n" + rows("{x:e},{y:e}", POINTS[2:]),
        "Laps,3,Width,12\nx,y\n" + rows("{x},{y}"),
    ],
)
def test_csv_as_people_save_it(text):
    assert table.read(text.encode()).line.tolist() == POINTS


@settings(max_examples=60)
@given(
    points=st.lists(st.tuples(st.integers(-99_999, 99_999), st.integers(-99_999, 99_999)), min_size=1, max_size=8),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " ."]),
    header=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_any_csv_of_numbers_reads_back(points, style, header, newline):
    points = [[x / 100, y / 100] for x, y in [(0, 0), (5000, 5000), *points]]
    text = "x|y\n" * header + rows("{x}|{y}", points)
    text = text.replace(".", style[1]).replace("|", style[0]).replace("\n", newline)
    assert table.read(text.encode()).line.tolist() == points


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", rows("{x},{y}", closed(LINE - LINE[0]))),
        ("a.csv", rows("{x},{y}", LINE + np.array([500_000, 5_000_000]))),
        ("a.csv", "lat,lon\n" + rows("{y},{x}", degrees(LINE))),
        ("a.geojson", json.dumps({"type": "LineString", "coordinates": degrees(LINE, longitude=180)})),
        ("a.geojson", json.dumps(feature("Polygon", [[[*place, 30] for place in degrees(closed(LINE))]]))),
        ("a.geojson", collection(feature("Point", [9, 45]), feature("LineString", degrees(closed(LINE))))),
        ("a.json", collection(feature("MultiLineString", [degrees(LINE)[:61], degrees(LINE)[60:][::-1]]))),
        ("a.gpx", gpx(LINE)),
        ("a.gpx", gpx(LINE, "rtept", "<rte>{}</rte>")),
        ("a.gpx", gpx(np.concatenate([LINE, LINE, LINE[:40]]))),
    ],
    ids=lambda value: value[:12],
)
def test_every_format_keeps_the_line_and_its_scale(load, name, text):
    track = load(name, text)
    assert track.length_m == pytest.approx(SOURCE.length_m, rel=0.003)
    assert distances(track.centre_line + LINE[0], closed(LINE)).max() < 1
    assert track.geometry.curvature.sum() > 0 and len(track.code) < 500


def test_a_sparse_line_keeps_its_straights_and_sharp_corners(load):
    corners = np.array([[0, 0], [700, 0], [700, 300], [400, 320], [0, 300]])
    assert distances(load("a.csv", rows("{x},{y}", corners)).centre_line, closed(corners)).max() < 5


@pytest.mark.parametrize(("step", "error_m", "laps"), [(1, 3, 0.99), (3, 2, 1.02), (10, 3, 0.97), (5, 1, 2.4)])
def test_a_phone_recording_gives_one_smooth_lap(load, step, error_m, laps):
    line = SOURCE.centre_line
    fixes = line[np.concatenate([np.zeros(30, int), np.arange(0, int(len(line) * laps), step) % len(line)])]
    fixes = fixes + np.random.default_rng(step).normal(0, error_m, fixes.shape)
    fixes[50] += 80
    track = load("a.gpx", gpx(fixes))
    assert track.name == "Sunday"
    assert track.length_m == pytest.approx(SOURCE.length_m, rel=0.02)
    assert distances(track.centre_line + fixes[0], closed(line)).max() < 1 + 2 * error_m
    assert np.abs(track.geometry.curvature).sum() < 1.4 * np.abs(SOURCE.geometry.curvature).sum()


def test_the_way_in_from_the_paddock_is_left_out(load):
    way_in = LINE[0] + np.linspace([-100, -200], [0, 0], 30, endpoint=False)
    track = load("a.gpx", gpx(np.concatenate([way_in, LINE, LINE[:50]])))
    assert track.length_m == pytest.approx(SOURCE.length_m, rel=0.01)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.toml", "points = [[0, 0],", "not valid TOML"),
        ("a.toml", 'name = "A"', "no points"),
        ("a.toml", HARBOUR + "widht = 9", "no key 'widht'"),
        ("a.toml", HARBOUR + "width = nan", "width should be"),
        ("a.toml", HARBOUR.replace("220", "inf"), "point 2 should be two numbers"),
        ("a.toml", HARBOUR.replace("220", "220,5"), "point 2 should be two numbers"),
        ("a.toml", HARBOUR.encode("utf-16-le"), "save it as UTF-8"),
        ("a.toml", HARBOUR.replace("Harbour", "Гавань").encode("cp1251"), "save it as UTF-8"),
        ("a.csv", "0,0\n200,100\n200,0\n0,100\n", "crosses itself"),
        ("a.csv", "", "no rows of numbers"),
        ("a.csv", rows("{x},{y}").replace("90.5", "n/a"), "line 3 should have a number in column 2"),
        ("a.csv", rows("{x},{y}").replace("0.25", "", 1), "line 1 should have a number in column 2"),
        ("a.csv", rows("{x},{y}").replace("0.5", "#DIV/0!", 1), "line 1 should have a number in column 1"),
        ("a.csv", rows("{x},{y}").replace("-30.5", "NaN"), "line 5 should have a number in column 1"),
        ("a.csv", rows("{x},{y},a").replace("90.5,a", '90.5,"a'), "line 3 opens a quotation mark"),
        ("a.csv", rows("{x},{y}").replace(".", ","), "commas may be decimal"),
        ("a.csv", "x;y\n0;0\n1.200;0\n600,5;300\n", "1.200, which may mean thousands"),
        ("a.csv", "x (ft),y (ft)\n" + rows("{x},{y}"), "must be in metres"),
        ("a.csv", rows("{x},{y}", degrees(LINE)), "head the columns lat and lon"),
        ("a.csv", rows("{x},{y}", LINE[:60]), "not a lap"),
        ("a.csv", rows("{x},{y}", LINE * 100), "10,000 m across"),
        ("a.csv", "\n" * 2_000_001, "more than 2,000,000 lines"),
        ("a.csv", "1," * 60_000, "one point a line"),
        ("a.toml", "a" + ".a" * 3_000 + " = 1", "dotted key"),
        ("a.toml", "[a" + ' . "b,=#"' * 3_000 + "]", "dotted key"),
        ("a.toml", "x = {a" + ".'b'" * 3_000 + " = 1}", "dotted key"),
        ("a.toml", "".join(f"k{key} = 1\n" for key in range(200)), "more than 100 keys"),
        ("a.toml", "points = [[-4500, -2600], [4500, -2600], [0, 5200]]", "30,000 m long, and this one is 3"),
        ("a.xlsx", "PK", "does not read its format; export it as .toml, .csv"),
        ("a.kml", "<kml><Placemark><Point/></Placemark></kml>", "no path, polygon or track"),
        ("a.kml", "<kml><NetworkLink/></kml>", "only links to a map elsewhere"),
        ("a.kmz", "<kml/>", "not valid KMZ"),
        ("a.vbo", "1 2", "no .column names."),
        ("a.osm", '<osm><way id="1"><nd ref="1"/><nd ref="2"/></way></osm>', "no ways with their points"),
        ("a.toml", "points = [" + "[1, 2]," * 101_000, "more than 100,000 points"),
        ("a.toml", bytes(17 << 20), "larger than 16 MB"),
        ("a.geojson", "[" * 100_000, "not valid JSON"),
        ("a.geojson", collection(feature("Point", [9, 45])), "no LineString"),
        ("a.geojson", collection(feature("LineString", (LINE * 10).tolist())), "not a longitude and a latitude"),
        ("a.geojson", collection(*[feature("LineString", degrees(closed(LINE)))] * 2), "holds 2 circuits"),
        ("a.gpx", "<gpx", "not valid GPX"),
        ("a.gpx", gpx(LINE[:1], "wpt", "{}"), "no track or route"),
        ("a.gpx", '<!DOCTYPE a [<!ENTITY b "c">]><gpx/>', "entities"),
    ],
    ids=lambda value: repr(value[:16]),
)
def test_a_fault_names_the_file_and_the_cause(load, name, text, cause):
    with pytest.raises(MultiverseError, match=f"{name}: .*{cause}"):
        load(name, text)


SAMPLES = {
    ".toml": HARBOUR + 'theme = "city"\nwidth = 10\n',
    ".csv": "x,y\n" + rows("{x},{y}"),
    ".geojson": collection(feature("LineString", degrees(LINE[::40]), name="A")),
    ".gpx": gpx(LINE[::40]),
    ".kml": kml(path(degrees(LINE)[:101:20]), path(degrees(closed(LINE))[100::17])),
    ".osm": osm(ways_of(LINE[::20], [0, 4]), []),
    ".json": overpass(ways_of(LINE[::20], [0, 4]), []),
    ".vbo": vbo(LINE[::40]),
}
PIECES = ["", "-", ",", ";", "\n", '"', "[", "]", "0", "e99", "nan", "null", "true", "{}", "<a/>", "\0", "#", "é"]


@pytest.mark.parametrize("suffix", SAMPLES)
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 12), st.sampled_from(PIECES)), max_size=3))
def test_a_damaged_file_gives_a_track_or_a_message(suffix, edits):
    text = SAMPLES[suffix]
    for place, removed, added in edits:
        start = place * len(text) // 1000
        text = text[:start] + added + text[start + removed :]
    with contextlib.suppress(MultiverseError):
        sketch = READERS[suffix].read(text.encode())
        assert np.isfinite(sketch.line).all()
        assert len(from_sketch(sketch._replace(name="A"), check=False).points) >= 3


def test_scale_changes_the_length(load):
    assert load("a.csv", rows("{x},{y}", LINE / 20), scale=20).length_m == pytest.approx(SOURCE.length_m, rel=0.003)
    assert load_track(SOURCE.code, scale=2).length_m == pytest.approx(2 * SOURCE.length_m, rel=0.003)
    with pytest.raises(MultiverseError, match="positive number"):
        load_track(scale=math.nan)


def test_names():
    tracks = [load_track(name.lower().replace(" ", "-")) for name in BUILT_IN]
    assert [track.name for track in tracks] == list(BUILT_IN) and load_track() == tracks[0]
    assert sorted(track.theme for track in tracks) == sorted(THEMES * 2)
    assert [track.default_laps for track in tracks] == [4, 3, 2, 3, 2, 5, 2, 1]
    assert load_track("random", seed=5) == load_track("Random", seed=5) != load_track("random", seed=6)
    assert load_track("daily").name.startswith("Daily 2")
    days = [daily(datetime.date(2027, 1, day)).identity for day in (1, 1, 2)]
    assert days[0] == days[1] != days[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("monza", "no track 'monza'.*Clover Park"),
        ("", "no track ''"),
        ("gone.csv", "cannot read the track gone.csv"),
        ("a\0.csv", "cannot read the track"),
        ("lap.fit", r"give a \.toml, \.csv"),
        ("A" * 5000, "share code has a slip"),
    ],
    ids=lambda value: repr(value[:16]),
)
def test_what_is_no_track_is_named(text, cause):
    with pytest.raises(MultiverseError, match=cause):
        load_track(text)


def test_a_kept_track_is_found_by_a_name_that_chooses_no_path(tmp_path):
    tracks = [dataclasses.replace(SOURCE, name="../../evil", theme=theme) for theme in ("city", "desert")]
    paths = {library.keep(track) for track in tracks * 2}
    (library.tracks_folder() / "broken.toml").write_text("points = 3")
    assert len(paths) == 2 and {path.parent for path in paths} == {tmp_path / "home" / "tracks"}
    assert set(library.kept_tracks()) == set(tracks)
    assert load_track("../../evil") in tracks
    (library.tracks_folder() / "QUAY.TOML").write_text(HARBOUR)
    assert load_track("harbour").name == "Harbour"


@pytest.mark.skipif(not CIRCUITS.exists(), reason="the real circuits are not part of the project")
@pytest.mark.parametrize(
    "name", ["Monza.csv", "Norisring.csv", "be-1925.geojson", "mc-1929.geojson", "sg-2008.geojson"]
)
def test_real_circuits_keep_their_length_and_line(name):
    data = (CIRCUITS / name).read_bytes()
    if name.endswith(".csv"):
        line = closed(np.loadtxt(CIRCUITS / name, delimiter=",")[:, :2])
        length_m = steps(line).sum()
    else:
        line = geojson.read(data).line
        length_m = json.loads(data)["features"][0]["properties"]["length"]
    track = load_track(CIRCUITS / name)
    assert track.length_m == pytest.approx(length_m, rel=0.01)
    assert distances(track.centre_line[::4], line).max() < 2.5
    assert len(track.code) < 1500 and load_track(track.code) == track


@pytest.mark.skipif(not CIRCUITS.exists(), reason="the real circuits are not part of the project")
def test_suzuka_is_refused_at_its_bridge():
    with pytest.raises(MultiverseError, match="crosses itself at x = -729 m, y = -124 m"):
        load_track(CIRCUITS / "Suzuka.csv")
