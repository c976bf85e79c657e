"""What the physics and the ray caster may assume of any track."""

import hashlib
import math

import numpy as np
import pytest

from multiverse_p2p.system.fixed import ONE
from multiverse_p2p.tracks import curve
from multiverse_p2p.tracks.built_in import BUILT_IN, built_in
from multiverse_p2p.tracks.document import THEMES, Track
from multiverse_p2p.tracks.faults import TrackError
from multiverse_p2p.tracks.generator import generate
from multiverse_p2p.tracks.geometry import locate


def drawn(points, **options):
    return Track("Drawn", tuple((round(x * 10), round(y * 10)) for x, y in points), **options)


def dumbbell(gap):
    """Two straights, `gap` metres apart, with a loop at each end."""
    below = [(x, 0) for x in range(0, 201, 20)]
    above = [(x, gap) for x in range(200, -1, -20)]
    return drawn([*below, (240, -25), (270, 5), (240, 35), *above, (-40, 35), (-70, 5), (-40, -25)], width_dm=160)


AWKWARD = {
    "needle": drawn([(0, 0), (100, 0), (300, 0), (310, 2), (300, 4), (100, 30), (0, 100)]),
    "sliver": drawn([(0, 0), (300, 0), (150, 20)]),
    "square corners": drawn([(0, 0), (1, 0), (99, 0), (100, 0), (100, 1), (100, 100), (1, 100), (0, 100), (0, 99)]),
    "tiny loop": drawn([(0, 0), (100, 0), (108, 3), (104, 6), (102, 2), (106, -3), (200, 0), (100, 120)]),
    "nearly touching": dumbbell(3),
}


def assert_drivable(track):
    road = track.geometry
    line = track.centre_line
    assert len(line) % 8 == 0
    assert np.allclose(np.linalg.norm(np.roll(line, -1, axis=0) - line, axis=1), road.spacing / ONE, rtol=0.01)
    assert np.allclose(np.hypot(road.cos, road.sin), ONE, atol=2)
    assert np.abs(road.curvature).max() <= ONE / 8.9
    assert abs(road.curvature.sum()) * road.spacing / ONE**2 == pytest.approx(math.tau, rel=0.02)
    assert 4 * ONE <= road.road.min() <= road.road.max() <= track.width_dm * ONE // 20
    normals = np.stack([-road.sin, road.cos], axis=1) / ONE
    for wall, side in ((road.wall_left, 1), (road.wall_right, -1)):
        assert (road.road + ONE <= wall).all() and wall.max() <= 15 * ONE
        assert np.abs(wall - np.roll(wall, 1)).max() < 0.35 * road.spacing
        # The back of a wall is nearer to its own station than to any other, so walls neither fold nor overlap.
        reach = wall / ONE + 0.5
        backs = line + side * normals * reach[:, None]
        nearest = np.abs(backs.view(complex) - line.view(complex).T).min(axis=1)
        assert (nearest > reach - 0.01).all()


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_tracks_are_drivable_and_start_on_a_straight(name):
    assert_drivable(built_in(name))
    assert np.abs(built_in(name).geometry.curvature[-25:]).max() < ONE / 1000


@pytest.mark.parametrize("name", AWKWARD)
def test_tight_corners_and_near_misses_are_eased(name):
    assert_drivable(AWKWARD[name])


def test_jagged_loops_are_eased_or_cross_themselves():
    random = np.random.default_rng(1)
    eased = 0
    for _ in range(20):
        angles = (np.arange(12) + random.uniform(0, 0.95, 12)) * math.tau / 12
        radii = random.uniform(30, 180, 12)
        try:
            assert_drivable(drawn(zip(radii * np.cos(angles), radii * np.sin(angles), strict=True)))
            eased += 1
        except TrackError as error:
            assert "crosses itself" in str(error)
    assert eased >= 18


def test_generated_tracks_are_drivable_and_varied():
    tracks = [generate(seed) for seed in range(24)]
    for track in tracks:
        assert_drivable(track)
    lengths = sorted(track.length_m for track in tracks)
    assert 700 <= lengths[0] < 1200 and 2400 < lengths[-1] <= 3000
    assert {track.theme for track in tracks} == set(THEMES)
    assert {track.geometry.curvature.sum() > 0 for track in tracks} == {True, False}
    assert len({track.width_dm for track in tracks}) >= 4


def test_the_road_narrows_only_where_two_parts_are_close():
    track = dumbbell(13)
    assert_drivable(track)
    road = track.geometry
    assert track.centre_line[50] == pytest.approx((100, 0), abs=1)
    assert road.wall_left[50] / ONE == pytest.approx(6, abs=0.1)
    assert road.road[50] / ONE == pytest.approx(5, abs=0.1)
    assert (road.wall_right[50], road.road.max()) == (13 * ONE, 8 * ONE)


def test_points_on_a_circle_give_that_circle():
    track = drawn([(100, 0), (0, 100), (-100, 0), (0, -100)])
    assert np.allclose(np.linalg.norm(track.centre_line, axis=1), 100, atol=0.1)
    assert np.allclose(track.geometry.curvature, ONE / 100, rtol=0.03)


def test_a_long_straight_stays_straight_up_to_its_corner():
    line = drawn([(0, 0), (700, 0), (720, 8), (728, 28), (700, 200), (-20, 30), (-18, 8)]).centre_line
    assert np.abs(line[:345, 1]).max() < 0.5


def test_a_crossing_is_refused_with_its_place():
    with pytest.raises(TrackError, match=r"crosses itself at x = \d+ m, y = \d+ m, \d+ m into the lap") as fault:
        drawn([(0, 0), (200, 100), (200, 0), (0, 100)]).checked()
    assert fault.value.place == pytest.approx((100, 50), abs=2)


def test_square_roots_are_exact_where_floats_are_not():
    roots = np.array([0, 1, 94_906_267, 2_000_000_001])
    squares = np.concatenate([roots**2, (roots + 1) ** 2 - 1])
    assert curve.isqrt(squares).tolist() == [math.isqrt(square) for square in squares.tolist()]


@pytest.mark.parametrize("function", [locate, locate.py_func])
def test_locate_follows_a_car_round_the_lap_without_a_jump(function):
    road = AWKWARD["needle"].geometry
    count = len(road.x)
    hint = 0
    for station in range(count):
        ends = [station, (station + 1) % count]
        left = road.wall_left[station] if station % 2 else -road.wall_right[station]
        xs = road.x[ends] - road.sin[ends] * left // ONE
        ys = road.y[ends] + road.cos[ends] * left // ONE
        for share in (0, 0.3, 0.999):
            place = function(road, int(np.interp(share, [0, 1], xs)), int(np.interp(share, [0, 1], ys)), hint)
            hint = place.station
            error = place.station + place.along / road.spacing - station - share
            assert abs((error + 1) % count - 1) < 0.05
            assert abs(place.left - left) < ONE / 50 and 0 <= place.along < road.spacing


def test_locate_never_jumps_to_the_part_beyond_a_wall():
    road = dumbbell(13).geometry
    place = locate(road, 100 * ONE, 12 * ONE, 45)
    assert abs(place.station - 50) <= 1 and place.left / ONE == pytest.approx(12, abs=0.1)


def digest(tracks):
    bits = hashlib.sha256()
    for track in tracks:
        bits.update(track.to_bytes())
        for field in track.geometry:
            bits.update(np.asarray(field, "<i8").tobytes())
    return bits.hexdigest()[:16]


def test_the_bits_never_change():
    """Replays depend on the geometry, and records and daily tracks on the documents."""
    assert digest(AWKWARD.values()) == "81b72e8362845ee8"
    assert digest(map(built_in, BUILT_IN)) == "97ffa857837beb29"
    assert digest(map(generate, [*range(8), 2**64 - 1])) == "aae3123873b9619b"
