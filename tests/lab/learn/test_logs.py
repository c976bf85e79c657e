"""Logs as other games write them give the plain log's drives, or a message that names the cause and the flag."""

import argparse
import math
import random

import numpy as np
import pytest

pytest.importorskip("cv2")
pytest.importorskip("scipy")

from scipy.spatial.transform import Rotation
from toy_footage import HEADINGS, race, write_log

from multiverse_p2p.cli.arguments.logs import add_log_arguments
from multiverse_p2p.lab.learn.footage import LogHints
from multiverse_p2p.lab.learn.footage.columns import read_log
from multiverse_p2p.lab.learn.footage.logs import read_drives
from multiverse_p2p.lab.learn.footage.recordings import Take
from multiverse_p2p.system.errors import MultiverseError

SPELLINGS = [
    HEADINGS,
    ("Timestamp", "PositionX", "PositionY", "PositionZ", "Yaw", "Pitch", "Roll", "Accel", "Brake", "Steer"),
    ("m_sessionTime", *(f"m_worldPosition{axis}" for axis in "XYZ"), *(f"m_{name}" for name in HEADINGS[4:])),
    ("t", "Pos X", "Pos Y", "Pos Z", "Heading", "Pitch Angle", "Bank", "Gas", "Brake Pedal", "Steering"),
]


def hints_of(flags):
    parser = argparse.ArgumentParser()
    add_log_arguments(parser)
    return LogHints.from_arguments(parser.parse_args(flags.split()))


def drives_of(path, flags=""):
    take, hints = Take("a", "a", 0, None, path), hints_of(flags)
    return read_drives({take: read_log(path, hints)}, hints).drives[take]


def rows_of(path, flags=""):
    (drive,) = drives_of(path, flags)
    return np.column_stack([drive.times, drive.poses, drive.controls])


def assert_same(found, rows, tolerance=0.011):
    difference = found - rows
    difference[:, 4] = np.angle(np.exp(1j * difference[:, 4]))
    np.testing.assert_allclose(abs(difference).max(axis=0), 0, atol=tolerance)


def disguised(rows, rng):
    """The same drive in other units, axes and signs, and the flags for what a log alone cannot show."""
    time, x, y, z, yaw, pitch, roll, throttle, brake, steer = rows.T
    right_handed = [(places, "") for places in [(x, y, z), (x, z, -y), (z, x, y), (x, -y, -z)]]
    places, flags = rng.choice([*right_handed, ((x, z, y), "--handed left"), ((x, -y, z), "--handed left")])
    length, length_unit = rng.choice([(1, ""), (1 / 0.3048, " (ft)"), (100, ""), (1000, " [mm]")])
    angle = rng.choice([1, 180 / math.pi])
    yaw = rng.choice([1, -1]) * yaw + rng.randrange(4) * math.pi / 2
    tilts = [rng.choice([1, -1]) * tilt for tilt in (pitch, roll)]
    lowest = rng.choice([0, -math.pi])
    angles = [angle * ((one - lowest) % math.tau + lowest) for one in (yaw, *tilts)]
    up, down = rng.choice([(0, 1), (0, 100), (0, 255), (-1, 1), (255, 0)])
    left, right = rng.choice([(-1, 1), (1, -1), (-100, 100), (-127, 127), (0, 255), (0, 1)])
    controls = [up + (down - up) * pedal for pedal in (throttle, brake)] + [left + (right - left) * (steer + 1) / 2]
    columns = [time * rng.choice([1, 1000, 1e6]), *(length * axis for axis in places), *angles, *controls]
    headings = [name + length_unit * (1 <= index <= 3) for index, name in enumerate(rng.choice(SPELLINGS))]
    columns += [np.gradient(yaw), np.gradient(x)]
    headings += ["yaw_rate", "VelocityX"]
    order = rng.sample(range(len(columns)), len(columns))
    return np.stack(columns, axis=1)[:, order], [headings[index] for index in order], flags


def test_a_plain_log_comes_through_unchanged(tmp_path):
    path = write_log(tmp_path / "a.csv", race())
    assert np.array_equal(rows_of(path), np.loadtxt(path, delimiter=",", skiprows=1))


@pytest.mark.parametrize("seed", range(30))
def test_any_units_axes_and_signs_give_the_same_drive(tmp_path, seed):
    rng = random.Random(seed)
    rows = race(seed % 3, rate=rng.choice([10, 20]))
    table, headings, flags = disguised(rows, rng)
    separator, decimal = rng.choice([",.", ";,", "\t.", "|."])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    path = write_log(tmp_path / "a.csv", table, headings, separator, decimal, encoding, rng.choice(["", "Lap 3\n\n"]))
    assert_same(rows_of(path, flags), rows)


def test_crashes_do_not_hide_that_z_points_down(tmp_path):
    rows = race()
    rows[::50, 5] += 0.3 * np.resize([1, -1], len(rows[::50]))
    assert_same(rows_of(write_log(tmp_path / "a.csv", rows * [1, 1, -1, -1, -1, 1, 1, 1, 1, 1])), rows)


def test_a_quaternion_with_y_up_and_the_nose_along_z(tmp_path):
    rows = race()
    body = Rotation.from_euler("ZYX", rows[:, 4:7] * [1, -1, 1]).as_matrix()[:, :, [1, 2, 0]]
    y_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    table = np.column_stack(
        [rows[:, 0], rows[:, 1:4] @ y_up.T, Rotation.from_matrix(y_up @ body).as_quat(), rows[:, 7:]]
    )
    headings = ["time", "pos.x", "pos.y", "pos.z", "rot.x", "rot.y", "rot.z", "rot.w", *HEADINGS[7:]]
    assert_same(rows_of(write_log(tmp_path / "a.csv", table, headings)), rows, 1e-4)


def test_latitude_and_longitude_with_a_compass_heading(tmp_path):
    rows = race()
    table = rows.copy()
    table[:, 1:3] = np.degrees(rows[:, 2:0:-1] / 6_371_000 / [1, math.cos(math.radians(50))]) + np.array([50, 6])
    table[:, 4:7] = np.degrees(rows[:, 4:7]) * [-1, 1, 1] + [90, 0, 0]
    headings = ",".join(["Time", "Lat", "Lon", "Alt", "Heading", *HEADINGS[5:]])
    np.savetxt(tmp_path / "a.csv", table, "%.9f", ",", header=headings, comments="")
    assert_same(rows_of(tmp_path / "a.csv"), rows, 0.02)


@pytest.mark.parametrize("clock", ["0:{:02.0f}:{:06.3f}", "2024-03-01T12:{:02.0f}:{:06.3f}Z"])
def test_times_as_a_clock_shows_them(tmp_path, clock):
    rows = race()
    lines = [",".join([clock.format(*divmod(row[0] + 45, 60)), *map(str, row[1:])]) for row in rows]
    (tmp_path / "a.csv").write_text("\n".join([",".join(HEADINGS), *lines]))
    found = rows_of(tmp_path / "a.csv")
    assert_same(found - np.eye(10)[0] * found[0, 0], rows, 1e-4)


def test_the_slope_stands_in_for_a_missing_pitch_and_roll(tmp_path):
    rows, kept = race(), [0, 1, 2, 3, 4, 7, 8, 9]
    found = rows_of(write_log(tmp_path / "a.csv", rows[:, kept], np.take(HEADINGS, kept)))
    assert np.median(abs(found[:, 5] - rows[:, 5])) < 0.01 < np.median(abs(rows[:, 5]))
    assert not found[:, 6].any()


def test_a_speed_column_settles_feet(tmp_path):
    rows = race()
    table = np.column_stack([rows, 3.6 * np.linalg.norm(np.gradient(rows[:, 1:4], 0.05, axis=0), axis=1)])
    table[:, 1:4] /= 0.3048
    assert_same(rows_of(write_log(tmp_path / "a.csv", table, [*HEADINGS, "Speed (km/h)"])), rows)


def test_order_repeats_and_a_lap_clock_change_nothing(tmp_path):
    rows = race()
    by_laps = np.column_stack([rows[:, 0] % 15, rows[:, 1:]])
    held = np.repeat(rows, 3, axis=0)
    held[:, 0] += np.tile([0, 1 / 60, 2 / 60], len(rows))
    for table in (rows[::-1], np.repeat(rows, 2, axis=0), by_laps, held):
        assert_same(rows_of(write_log(tmp_path / "a.csv", table)), rows, 1e-4)


def test_pauses_gaps_and_resets_split_a_log(tmp_path):
    rows = race()
    rows[200:260, 1:] = rows[199, 1:]  # paused
    rows[600:, 1] += 6  # put back on the road
    rows[700:, 4] += 1.0  # and turned
    rows[720:, 4] -= 1.0
    drives = drives_of(write_log(tmp_path / "a.csv", np.delete(rows, slice(400, 440), axis=0)))
    spans = [(round(20 * drive.times[0]), round(20 * drive.times[-1])) for drive in drives]
    assert spans == [(0, 199), (260, 399), (440, 599), (600, 699), (700, 719), (720, 799)]


def renamed(old, new):
    return [new if heading == old else heading for heading in HEADINGS]


def scaled(columns, factor):
    rows = race()
    rows[:, columns] *= factor
    return rows


@pytest.mark.parametrize(
    ("table", "headings", "message", "flags"),
    [
        (race(), renamed("steer", "Ruder"), "the steer; name it with --column steer=.*Ruder", "--column steer=ruder"),
        (
            race()[:, [*range(10), 0]],
            [*HEADINGS, "T"],
            r"'time' \(column 1\) and 'T'.*--column time",
            "--column time=1",
        ),
        (scaled(0, 20), renamed("time", "Frame"), "'Frame' rises by 1.*--unit time=60hz", "--unit time=20hz"),
        (scaled([1, 2, 3], 1 / 0.3048), HEADINGS, "unit of 'x' is unclear.*--unit x=", "--unit x=ft"),
        (
            scaled(4, 100),
            HEADINGS,
            "'yaw' does not follow.*--unit yaw",
            "--unit yaw=0.01 --unit pitch=rad --unit roll=rad",
        ),
        (scaled(5, 180 / math.pi), HEADINGS, "'pitch' would have the car.*--unit pitch", "--unit pitch=deg"),
    ],
)
def test_a_doubt_names_its_column_and_its_flag_settles_it(tmp_path, table, headings, message, flags):
    path = write_log(tmp_path / "a.csv", table, headings)
    with pytest.raises(MultiverseError, match=f"a.csv.*{message}"):
        drives_of(path)
    assert_same(rows_of(path, flags), race())


def test_flags_name_columns_that_have_no_headings_and_split_one_pedal(tmp_path):
    rows = race()
    np.savetxt(tmp_path / "a.csv", np.column_stack([rows[:, :7], rows[:, 7] - rows[:, 8], rows[:, 9]]), "%.6f")
    roles = [role for role in HEADINGS if role != "brake"]
    flags = " ".join(f"--column {role}={number}" for number, role in enumerate(roles, 1))
    assert_same(rows_of(tmp_path / "a.csv", flags + " --column brake=none"), rows)


def test_a_given_sign_is_obeyed(tmp_path):
    assert_same(rows_of(write_log(tmp_path / "a.csv", race()), "--column roll=-roll"), scaled(6, -1))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--column wheel=1", "no role 'wheel'"),
        ("--column yaw=Kurs", "no column 'Kurs'"),
        ("--unit x=furlong", "--unit x cannot be 'furlong'"),
        ("--column x=none --column y=none", "does not say where the car was"),
        ("--column steer=throttle --column throttle=steer", "does not turn with 'throttle'"),
    ],
)
def test_a_wrong_flag_is_refused(tmp_path, flags, message):
    with pytest.raises(MultiverseError, match=message):
        drives_of(write_log(tmp_path / "a.csv", race()), flags)


@pytest.mark.filterwarnings("error")
def test_damage_gives_sound_drives_or_a_message(tmp_path):
    outcomes = set()
    for seed in range(90):
        rng = np.random.default_rng(seed)
        rows = race(rate=5)[: rng.choice([1, 2, 7, 30, 200, 200, 200])]
        for _ in range(rng.integers(1, 3)):
            some = slice(None) if rng.random() < 0.4 else slice(*sorted(rng.integers(0, len(rows) + 1, 2)))
            rows[some, rng.integers(10)] = rng.choice([0, 1, -1, np.nan, 1e9, 1e18, 1e300])
        try:
            drives = drives_of(write_log(tmp_path / "a.csv", rows))
        except MultiverseError as error:
            assert "a.csv" in str(error), seed
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert drives, seed
        for drive in drives:
            assert np.isfinite(drive.poses).all() and (np.diff(drive.times) > 0).all(), seed
            assert (abs(drive.controls) <= 1).all() and (drive.controls[:, :2] >= 0).all(), seed
    assert outcomes == {"read", "refused"}
