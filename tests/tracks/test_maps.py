"""Maps, as OpenStreetMap and Google Earth export them."""

import io
import zipfile
from itertools import pairwise

import numpy as np
import pytest
from track_files import (
    closed,
    collection,
    degrees,
    feature,
    kml,
    miss,
    osm,
    overpass,
    path,
    pit_lane,
    random_map,
    ways_of,
)

from multiverse_p2p import MultiverseError, load_track

SOURCE = load_track("Clover Park")
LINE = SOURCE.centre_line.round(2)[::3]
WAYS = ways_of(LINE, [0, 20, 60, 110, len(LINE) - 20])
PITS = degrees(pit_lane(LINE, 20, 22), origin=LINE[0])
SHORT_CUT = [WAYS[3][0], WAYS[4][-1]]


def lines(*ways, **tags):
    return [feature("LineString", way, **tags) for way in ways]


def assert_is_the_lap(track, source=SOURCE):
    found = miss(track, source)
    assert found.length < 0.02 and found.furthest_m < 6


@pytest.mark.parametrize("seed", range(6))
def test_a_shuffled_map_gives_its_lap(load, seed):
    source = load_track("random", seed=seed)
    assert_is_the_lap(load("a.geojson", collection(*random_map(source, np.random.default_rng(seed)))), source)


@pytest.mark.parametrize(
    ("tags", "note"),
    [
        ({"@relations": [{"role": "pit_lane", "reltags": {"type": "circuit"}}]}, "left out 1 pit lane line"),
        ({"tags": {"Raceway": "PitLane"}}, "left out 1 pit lane line"),
        ({"name": "Boxengasse"}, "left out 1 pit lane line"),
        ({"highway": "service"}, "left out 1 street line"),
        ({}, "had to guess which of two lanes"),
    ],
)
def test_a_pit_lane_changes_nothing_wherever_it_is_listed(load, tags, note):
    track = load("a.geojson", collection(*lines(PITS, **tags), *lines(*WAYS)))
    assert track.identity == load("b.geojson", collection(*lines(*WAYS))).identity
    assert note in "; ".join(track.notes)


def test_an_unmarked_lane_that_leaves_a_way_in_a_bend_is_not_the_road(load):
    corners = [[0, 0], [300, 0], [300, 200], [0, 200]]
    road = closed(np.concatenate([np.linspace(*pair, 20, endpoint=False) for pair in pairwise(closed(corners))]))
    ways = lines(degrees(road[:51]), degrees(road[50:], origin=road[0]))
    lane = degrees(np.array([road[20], [308, 0], [308, 200], road[40]]), origin=road[0])  # straight on at both ends
    assert load("a.geojson", collection(*lines(lane), *ways)).identity == load("b.geojson", collection(*ways)).identity


@pytest.mark.parametrize(
    "features", [lines(*WAYS, role="outer"), [feature("Polygon", [degrees(closed(LINE))], leisure="sports_centre")]]
)
def test_an_areas_edge_is_not_taken_for_the_road_in_silence(load, features):
    assert "may be a fence" in load("a.geojson", collection(*features)).notes[-1]


def test_a_short_cut_an_outline_and_a_way_given_twice_are_left_out(load):
    fence = feature("Polygon", [degrees(closed(LINE * 1.5))], landuse="recreation_ground")
    track = load("a.geojson", collection(fence, *lines(SHORT_CUT, *WAYS, WAYS[1][::-1])))
    assert_is_the_lap(track)
    assert track.notes[-1].startswith("took the longest layout, and not one of")


def test_the_lap_runs_the_way_that_the_map_says(load):
    against = collection(*lines(WAYS[0][::-1], oneway="-1"), *lines(*WAYS[1:], oneway="yes"))
    assert load("a.geojson", against).identity == load("b.geojson", collection(*lines(*WAYS))).identity


@pytest.mark.parametrize("missing", [1, 3])
@pytest.mark.parametrize("first", [0, 3])
def test_a_gap_is_bridged_and_told(load, missing, first):
    ways = [*WAYS[:4], WAYS[4][missing:]]
    track = load("a.geojson", collection(*lines(*ways[first:], *ways[:first])))
    assert_is_the_lap(track)
    assert f"bridged 1 gap of up to {6 * missing} m" in track.notes


@pytest.mark.parametrize("others", [[], [SHORT_CUT]])
def test_a_missing_bend_is_refused_with_its_place(load, others):
    with pytest.raises(MultiverseError, match=r"do not make a lap: they stop at latitude 45\.00"):
        load("a.geojson", collection(*lines(*WAYS[:3], WAYS[3][:-18], WAYS[4], *others)))


def test_openstreetmaps_own_files(load):
    track = load("a.osm", osm(WAYS, [PITS]))
    assert track == load("a.json", overpass(WAYS, [PITS])) and track.name == "Ring"
    assert_is_the_lap(track)


def test_kml_and_kmz_as_google_earth_saves_them(load):
    places = degrees(closed(LINE))
    ring = "<Polygon><outerBoundaryIs><LinearRing>{}</LinearRing></outerBoundaryIs></Polygon>"
    fixes = "".join(f"<gx:coord>{x} {y} 80</gx:coord>" for x, y in places)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("files/pin.png", "")
        archive.writestr("doc.kml", kml(path(places)))
    tracks = [
        load("Ring.kmz", packed.getvalue()),
        load("a.kml", kml(path(places[:1], "Start", "<Point>{}</Point>"), path(places, "Ring", ring))),
        load("b.KML", kml(f"<Folder><Placemark><name>Ring</name><gx:Track>{fixes}</gx:Track></Placemark></Folder>")),
        load("c.kml", kml(path(PITS, "Pit lane"), *(path(way, "Ring") for way in WAYS)).encode("utf-16")),
    ]
    assert set(tracks) == {load("Ring.geojson", collection(*lines(places)))}
