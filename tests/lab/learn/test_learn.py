"""`learn`, on footage of the shipped learned world, whose camera and offset are therefore known."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from processes import Launch, wait_for

from multiverse_p2p import load_world, make_bot
from multiverse_p2p.system.fixed import ONE, TICK_RATE, TURN
from multiverse_p2p.ui.video import Format, write_video
from multiverse_p2p.worlds.learned.camera import BACK, CONSTANT, UP, ZOOM, placings_of, shoot
from multiverse_p2p.worlds.learned.memory.placing import ROWS, SCENERY

for needed in ("torch", "cv2", "scipy"):
    pytest.importorskip(needed)

from multiverse_p2p.lab.learn.memory import seeds, splats, texture  # noqa: E402
from multiverse_p2p.lab.learn.memory.margins import find_margins  # noqa: E402
from multiverse_p2p.lab.learn.memory.packing import _recoloured, float_memory, memory_tensors  # noqa: E402
from multiverse_p2p.lab.learn.memory.site import Site  # noqa: E402
from multiverse_p2p.lab.learn.memory.trainer import blank_levels, rendered  # noqa: E402
from multiverse_p2p.worlds.learned.sampler import Sampler  # noqa: E402
from multiverse_p2p.worlds.learned.state import moment_of  # noqa: E402
from multiverse_p2p.worlds.learned.terrain import terrain_of  # noqa: E402

LOG_S, VIDEO_S, LATE_S = 140, 76, 2.0
EVERY = 2  # ticks to a frame


def film(world, folder):
    """One player's log of two laps, and a video that starts late and stops early."""
    rows, states = [], []
    state = world.start(1, laps=9, seats=1)
    bot = make_bot(world, 0, "hard", 1)
    for tick in range(LOG_S * TICK_RATE):
        controls = [bot(state)]
        pose = state.field.bodies[0] / np.array([ONE] * 3 + [TURN / (2 * np.pi)] * 3)
        rows.append([tick / TICK_RATE, *pose, *world.driving.logged(state.field, controls)[0]])
        states.append(state)
        state = world.predict(state, controls)
    folder.mkdir()
    header = "time,x,y,z,yaw,pitch,roll,throttle,brake,steer"
    np.savetxt(folder / "lap.csv", rows, "%.5f", ",", header=header, comments="")
    filmed = states[int(LATE_S * TICK_RATE) :: EVERY][: VIDEO_S * TICK_RATE // EVERY]
    pictures = (np.ascontiguousarray(world.guide(state, 0)) for state in filmed)
    write_video(folder / "lap.mp4", Format("mp4", ROWS, EVERY), pictures)


def test_one_players_footage_becomes_a_world_for_two_although_the_run_is_killed(speedway, run, tmp_path):
    footage, out = tmp_path / "footage", tmp_path / "mine"
    film(speedway, footage)
    words = "learn", footage, "--out", out, "--minutes", 0.5, "--threads", 1
    killed = Launch(tmp_path, "killed", *words, record=False)
    wait_for(lambda: (tmp_path / "mine.learning" / "clock.npz").exists() or killed.process.poll(), "a stage", 300)
    killed.kill()
    assert not out.exists(), killed.err

    status, output, errors = run(*words, "--report", tmp_path / "report.json")
    assert status == 0, errors
    assert "Going on from" in output
    assert "2/7 The camera" not in output
    assert sorted(path.name for path in out.iterdir()) == [
        *("comparison.mp4", "coverage.png", "decoder.npz", "tensors.npz", "world.json")
    ]
    assert not (tmp_path / "mine.learning").exists()
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["offsets_s"]["lap"] == pytest.approx(LATE_S, abs=0.05)
    assert report["picture"]["psnr_db"] > 15
    assert any("more laps" in line for line in report["advice"])

    world = load_world(out, "cpu")
    assert world.bundle.licence == "not stated"
    found, true = (one.sampler.camera.weights[[ZOOM, UP, BACK], CONSTANT] for one in (world, speedway))
    assert (abs(found / true - 1) < (0.03, 0.1, 0.2)).all()
    start = world.start(1)
    paints = [world.guide(start, seat)[130:160, 100:156].mean((0, 1)) for seat in range(2)]
    assert abs(paints[0] - paints[1]).max() > 30

    status, _, errors = run(*words)
    assert status == 1
    assert "already exists" in errors


def test_a_refused_video_leaves_no_frames_behind(run, tmp_path):
    (tmp_path / "footage").mkdir()
    greys = (np.full((ROWS, 256, 3), level, np.uint8) for level in range(0, 248, 2))
    write_video(tmp_path / "footage" / "fade.mp4", Format("mp4", ROWS, TICK_RATE // 2), greys)
    status, _, errors = run("learn", tmp_path / "footage", "--out", tmp_path / "mine")
    assert status == 1 and "does not seem to show a race" in errors
    assert not list(tmp_path.glob("mine*"))


def test_evaluate_asks_for_footage_only_of_a_learned_world(run, tmp_path):
    assert "--data FOLDER" in run("evaluate", "--world", "speedway", "--backend", "cpu")[2]
    assert "`learn` made" in run("evaluate", "--world", "circuit", "--backend", "cpu", "--data", tmp_path)[2]


@pytest.fixture(scope="module")
def unpacked(speedway):
    """The world's memory in floats, and its site."""
    terrain = terrain_of(speedway.bundle.tensors)
    line = speedway.driving.outline.centre_line
    site = Site(terrain, np.c_[line, np.zeros(len(line))], course=None)
    site.drawn = speedway.bundle.tensors["memory.ground"].astype(bool)
    return float_memory(speedway.sampler.memory, site, blank_levels(site)), site


def float_picture(world, memory, state):
    moment = moment_of(state.field, state.trails)
    camera, ground = world.sampler.camera, world.sampler.memory.ground
    shot, _ = shoot(camera, moment.trails[1], moment.bodies[1], 1)
    placings = placings_of(camera, moment.bodies[1], shot, moment.bodies, moment.models)
    view = rendered(memory, ground, placings, 1)
    return view.picture, placings, view.nearness, view.drawn


def test_the_picture_is_found_to_hold_up_as_far_as_the_games_own_walls(speedway, unpacked):
    """The speedway's walls stand where cars hit them, which the picture was never told."""
    tensors = speedway.bundle.tensors
    stretch = np.s_[100:300]
    course = SimpleNamespace(line=(tensors["driving.line"] / ONE @ (1, 1j))[stretch])
    margins = find_margins(*unpacked, speedway.sampler.camera, course)
    walls = tensors["driving.walls"][stretch] / ONE
    assert np.median(abs(margins.clear - walls)) < 2


@pytest.mark.parametrize(("paint", "haze"), [((0.6, 0.1, 0.1), (0.6, 0.6, 0.6)), ((0.8, 0.8, 0.8), (0.02, 0.02, 0.02))])
def test_the_second_car_changes_its_paint_and_not_the_haze_round_it(paint, haze):
    car = seeds.car(np.random.default_rng(0))
    is_paint = np.arange(len(car)) % 7 < 3
    car["colour"] = np.where(is_paint[:, None], paint, haze)
    change = abs(_recoloured(car)["colour"] - car["colour"]).max(1)
    assert change[is_paint].min() > 0.3 and change[~is_paint].max() < 0.05


def test_the_trainer_draws_what_the_world_does_and_packs_it_again(speedway, unpacked):
    memory, site = unpacked
    state = speedway.start(1)
    guide = speedway.guide(state, 1).astype(float)
    assert abs(255 * float_picture(speedway, memory, state)[0][..., :3].clip(0, 1) - guide).mean() < 0.8
    again = Sampler(speedway.bundle.tensors | memory_tensors(memory, site, {0, 1}))
    assert abs(again.guide(moment_of(state.field, state.trails), 1) - guide).mean() < 0.8


@pytest.mark.parametrize("rate", ["place", "turn", "size", "colour", "logit"])
def test_each_written_out_gradient_points_downhill(speedway, unpacked, rate):
    """One small step of that kind of number alone, towards the picture as it would be a pixel to the side."""
    original, _ = unpacked
    copied = splats.Splats(*(array.copy() for array in original.splats))
    copied.histories["longest"] = 1e9
    memory = type(original)(copied, original.levels, original.backdrop)
    state = speedway.start(1)
    picture, placings, nearness, drawn = float_picture(speedway, memory, state)
    target = np.roll(picture[..., :3], 1, 1)
    error = picture[..., :3] - target
    rates = splats.Rates(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)._replace(**{rate: 0.02})
    splats.learn(copied, placings, nearness, picture, drawn, error, rates)
    copied.records["sight"] = original.splats.records["sight"]
    copied.bounds[:] = splats.bounds_of(copied.records)
    after = float_picture(speedway, memory, state)[0][..., :3] - target
    assert np.square(after).sum() < 0.9995 * np.square(error).sum()


def test_a_step_of_the_ground_points_downhill(speedway, unpacked):
    original, _ = unpacked
    memory = type(original)(original.splats, tuple(level.copy() for level in original.levels), original.backdrop)
    state = speedway.start(1)
    picture, placings, nearness, _ = float_picture(speedway, memory, state)
    target = np.roll(picture[..., :3], 3, 1)
    error = picture[..., :3] - target
    ground = speedway.sampler.memory.ground
    taps = texture.paint(ground, memory.levels, placings[SCENERY], nearness, memory.backdrop, picture.copy())
    texture.learn(memory.levels, taps, nearness, picture, error, 0.06)
    after = float_picture(speedway, memory, state)[0][..., :3] - target
    assert np.square(after).sum() < 0.9995 * np.square(error).sum()
