"""Poses from a toy game's video alone, against the poses that it was drawn from."""

import argparse
import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

pytest.importorskip("cv2")
pytest.importorskip("scipy")
pytest.importorskip("torch")

import toy_chase as toy
from toy_footage import HEADINGS, camera_yaws, race, write_log

from multiverse_p2p.cli.arguments.logs import lap_length
from multiverse_p2p.lab.learn.drives import Drive
from multiverse_p2p.lab.learn.footage import Decoded, LogHints, Recording, with_controls
from multiverse_p2p.lab.learn.footage.columns import read_log
from multiverse_p2p.lab.learn.handling.borrowed import Scaling, borrowed_tensors
from multiverse_p2p.lab.learn.locating import run
from multiverse_p2p.lab.learn.locating.backdrop import false_backdrop, forget_backdrop
from multiverse_p2p.lab.learn.locating.cameras import axes_of
from multiverse_p2p.lab.learn.locating.closing import _aim_across, trusted
from multiverse_p2p.system.errors import MultiverseError
from multiverse_p2p.system.fixed import ONE
from multiverse_p2p.worlds.bundle import find_world, load_bundle
from multiverse_p2p.worlds.learned import camera
from multiverse_p2p.worlds.learned.driving import dynamics
from multiverse_p2p.worlds.parts.force_networks import TYRES, force, load_network, load_networks

RECORDING = Recording("a", "a", 0, Path("a.mp4"), 0, ())
SECONDS = 36
MENU = range(150, 165)  # it takes the place of these frames, while the race goes on
ANSWER_S = 0.12  # from the wheel to the turn
RIVAL = range(60, 80)
SWERVING = range(80, 86)  # it darts aside, too fast to be told from the road by its motion
BOOST = range(220, 235)


def swerved(frame):
    rows, columns = toy.RIVAL
    aside = 14 * (frame + 1 - SWERVING[0])
    return np.s_[rows.start - 12 : rows.stop - 12, columns.start + aside : columns.stop + aside]


def located(folder, pictures, lap_m=None):
    np.asarray(pictures).tofile(folder / "frames")
    video = Decoded(np.arange(len(pictures)) / toy.RATE, np.zeros((192, 256), bool), None, folder / "frames")
    with ThreadPoolExecutor(1) as pool:
        return run.locate([RECORDING], [video], lap_m, pool)


@pytest.fixture(scope="module")
def verdict():
    with mock.patch.object(run, "trusted", wraps=trusted) as spy:
        yield spy


@pytest.fixture(scope="module")
def found(tmp_path_factory, verdict):
    pictures = toy.pictures(SECONDS).copy()
    pictures[MENU] = np.arange(256, dtype=np.uint8)[:, None]
    pictures[RIVAL] = [toy.with_a_rival(picture) for picture in pictures[RIVAL]]
    pictures[SWERVING] = [toy.with_a_rival(pictures[frame], swerved(frame)) for frame in SWERVING]
    pictures[BOOST] = [toy.with_the_car_further_off(picture) for picture in pictures[BOOST]]
    return located(tmp_path_factory.mktemp("video"), pictures, lap_m=2 * np.pi * toy.RING_M)


def test_the_path_the_lens_a_menu_and_a_rival_are_found(found):
    times = np.concatenate([drive.times for drive in found.drives])
    places = np.concatenate([drive.poses[:, :2] @ (1, 1j) for drive in found.drives])
    frames = set(np.rint(times * toy.RATE).tolist())
    assert not frames & set(MENU) and len(frames) > 0.95 * (SECONDS * toy.RATE - len(MENU))
    assert frames >= set(BOOST)
    assert "for menus or other cameras" in found.notes[0]

    truth, _ = toy.car_at(times)
    turn, shift = np.polyfit(places, truth, 1)
    assert abs(turn) == pytest.approx(1, abs=0.02)
    assert abs(turn * places + shift - truth).max() < 0.5
    back, up, zoom = found.camera_weights[[camera.BACK, camera.UP, camera.ZOOM], camera.CONSTANT] / ONE
    assert 256 * zoom == pytest.approx(toy.FOCAL, rel=0.02)
    assert (back, up) == pytest.approx((toy.BACK_M, toy.UP_M), rel=0.1)

    hidden = found.other_cars[0].repeat(8, 1).repeat(8, 2)
    assert hidden[RIVAL[4:]][:, *toy.RIVAL].mean() > 0.8 and hidden[: RIVAL[0]].mean() < 0.02
    assert min(hidden[frame][swerved(frame)].mean() for frame in SWERVING) > 0.9


@pytest.mark.parametrize("astray", [np.s_[-25:], np.s_[260:285]], ids=["a loose end", "a tear"])
def test_frames_that_the_map_puts_where_no_other_lap_went_are_not_trusted(found, verdict, astray):
    survey, revisited = verdict.call_args.args
    assert trusted(survey, revisited)[astray].all()
    survey = copy.deepcopy(survey)
    survey.cameras[astray, 0] += 200
    _aim_across(survey)
    assert trusted(survey, revisited)[astray].mean() < 0.3


@pytest.mark.parametrize(("zoom", "is_false"), [(1.0, False), (0.7, True)])
def test_a_backdrop_is_ignored_only_if_it_turns_too_slowly(found, verdict, zoom, is_false):
    """The corners above the horizon are given the depth and the motion of a sky."""
    survey = copy.deepcopy(verdict.call_args.args[0])
    high = (survey.pixels[..., 1] < toy.FOCAL * toy.PITCH - 5) & (survey.nearness >= 0)
    survey.nearness[high] = 0
    turns = survey.motions(axes_of(survey.cameras), survey.hosts, survey.targets[:, :1])[:, 0, :, :3]
    rays = np.dstack([survey.pixels / survey.focal, np.ones(high.shape)]) @ turns.swapaxes(1, 2)
    moves = survey.focal * rays[..., 0] / rays[..., 2] - survey.pixels[..., 0]
    survey.sightings[:, 0, :, 0] = survey.pixels[..., 0] + zoom * moves
    forget_backdrop(survey, false_backdrop(survey))
    assert ((survey.nearness[high] < 0).mean() > 0.5) == is_false


@pytest.mark.parametrize(
    ("pictures", "message"),
    [
        (lambda: [np.roll(toy.pictures(SECONDS)[0], 7 * n, 1) for n in range(120)], "no car stays"),
        (lambda: [toy.pictures(SECONDS)[0]] * 120, "does not seem to show a race"),
        (lambda: toy.pictures(SECONDS)[:110], "never closes a lap"),
        (lambda: [*toy.pictures(SECONDS)[:180], *toy.pictures(18, 1)], "two different tracks, .* another from 0:18"),
    ],
)
def test_a_video_that_cannot_give_a_world_is_refused(tmp_path, pictures, message):
    with pytest.raises(MultiverseError, match=message):
        located(tmp_path, pictures())


def test_a_log_of_controls_alone_is_set_on_the_videos_clock(tmp_path):
    rows = race()
    poses = rows[100:, 1:7].copy()
    poses[:, 3] = rows[0, 4] + camera_yaws(0, 40, rows[100:, 0], ANSWER_S)
    drive = Drive("a", "a", 0, rows[100:, 0] - 5, poses, 0 * rows[100:, 7:], has_controls=False)
    path = write_log(tmp_path / "a.csv", rows[:, [0, 7, 8, 9]] * (1, 255, 255, -1), [HEADINGS[0], *HEADINGS[7:]])
    log = read_log(path, LogHints(), poses=False)
    (steered,) = with_controls(RECORDING, log, [drive], [])
    assert steered.has_controls and len(steered.times) > 0.9 * len(drive.times)
    truth = np.transpose([np.interp(steered.times + 5, rows[:, 0], column) for column in rows[:, 7:].T])
    assert abs(steered.controls - truth).mean() < 0.03
    with pytest.raises(MultiverseError, match="does not turn with the steering"):
        with_controls(RECORDING, log, [replace(drive, poses=race(seed=1)[100:, 1:7])], [])


def test_the_borrowed_car_is_the_tours_at_another_scale():
    tour = load_bundle(find_world("tour")).tensors
    speed, quickness = scaling = Scaling(0.6, 1.4)
    signs = list(dynamics.ARGUMENTS.values())
    car = load_network(borrowed_tensors(tour, scaling), "driving.car", signs, dynamics.WIDTH, len(dynamics.RESULTS))
    networks = load_networks(tour)
    level_road = dynamics.Surroundings(0, 0, 0, 0, 0, 0, 0)
    for state in np.random.default_rng(0).uniform((5, -3, -1, 0, 0, -1), (45, 3, 1, 1, 1, 1), (20, 6)):
        theirs = force(networks, TYRES, np.rint(np.r_[state * (1, 1, 1, 1, 1, -1), 0, 0] * ONE).astype(np.int64))
        scaled = np.rint(state * (speed, speed, quickness, 1, 1, 1) * ONE).astype(np.int64)
        ours = dynamics.response(car, 0, np.r_[0, 0, 0, scaled[:3]], scaled[3:], scaled[3:], level_road)
        wanted = np.r_[np.multiply(theirs, quickness) * (speed, speed, quickness), 0, 0, 0]
        np.testing.assert_allclose(ours / ONE, wanted / ONE, atol=0.005)


def test_a_laps_length_may_have_a_unit():
    assert [lap_length(text) for text in ("2058", "2.058 km", "1MI")] == pytest.approx([2058, 2058, 1609.344])
    for text in ("2.058", "2,058", "nan", "-900", "9" * 400, ""):
        with pytest.raises(argparse.ArgumentTypeError, match="such as"):
            lap_length(text)
