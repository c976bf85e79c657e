"""The public API, exactness, and worlds on disk."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiverse_p2p import Controls, MultiverseError, load_world
from multiverse_p2p.lab.circuit.evaluation import driving, picture, upsampled
from multiverse_p2p.system import fixed
from multiverse_p2p.worlds.bundle import find_world
from multiverse_p2p.worlds.circuit.sampler import split_mix
from multiverse_p2p.worlds.circuit.state import CircuitState

GO = Controls(throttle=10)


def test_the_public_api(world):
    start = world.start(seed=1)
    before = world.checksum(start)
    state = world.step(start, (GO, Controls()))
    assert (state.frame.dtype, state.frame.shape) == (np.uint8, (6, 48, 64))
    assert state.cars[0].speed > 0 and state.cars[0].x > start.cars[0].x
    assert state.cars[1] == start.cars[1] and state.cars[0].lap == 0
    assert world.checksum(start) == before != world.checksum(state)
    assert world.checksum(world.step(start, (GO, Controls()))) == world.checksum(state)
    with pytest.raises(ValueError, match="read-only"):
        state.frame[0, 0, 0] = 0


@pytest.mark.parametrize("wrong", [{"throttle": 11}, {"brake": -1}, {"steer": 6}, {"steer": 0.5}])
def test_controls_out_of_range_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Controls(**wrong)


@given(
    st.builds(Controls, st.integers(0, 10), st.integers(0, 10), st.integers(-5, 5), st.booleans()),
    st.binary(min_size=2, max_size=2),
)
def test_controls_survive_the_wire_and_any_bytes_are_controls(controls, data):
    assert Controls.from_bytes(controls.to_bytes()) == controls
    assert abs(Controls.from_bytes(data).steer) <= 5
    assert Controls.from_bytes(bytes(2)) == Controls()


def test_the_checksum_covers_every_part_of_the_state(world):
    state = world.step(world.start(1), (GO, GO))
    data = state.to_bytes()
    assert CircuitState.from_bytes(data).checksum() == state.checksum()
    changes = [{name: getattr(state, name) ^ 1} for name in ("tick", "seed", "laps", "poses", "controls")]
    changes += [{"standings": (state.standings[0], state.standings[1]._replace(finished=1))}]
    changes += [{"frames": tuple(f ^ (i == j) for j, f in enumerate(state.frames))} for i in range(20)]
    assert len({state.checksum(), *(replace(state, **change).checksum() for change in changes)}) == len(changes) + 1


@given(st.integers(0, 500), st.binary(max_size=20), st.booleans())
def test_damaged_bytes_are_refused_or_can_be_stepped(world, at, patch, same_length):
    data = world.start().to_bytes()
    try:
        state = CircuitState.from_bytes(data[:at] + patch + data[at + len(patch) * same_length :])
    except ValueError:
        return
    assert world.step(state, (GO, GO)).frame.shape == (6, 48, 64)


def test_the_noise_is_splitmix64_and_new_for_each_seed_and_tick(world):
    assert split_mix(np.uint64(0), np.arange(1, 3, dtype=np.uint64)).tolist() == [
        0xE220A8397B1DCDAF,
        0x6E789E6AA1B965F4,
    ]
    fields = np.array([world.sampler.noise(seed, tick).ravel() / 32 for seed in range(3) for tick in range(3)])
    assert abs(np.cov(fields) - np.eye(9)).max() < 0.05


def test_integer_trigonometry_is_accurate():
    headings = np.arange(0, fixed.TURN, 997)
    cos, sin = fixed.cos_sin(headings)
    assert abs(cos + 1j * sin - fixed.ONE * np.exp(1j * math.tau * headings / fixed.TURN)).max() < 3


@pytest.mark.parametrize(
    ("part", "value"), [("weight", 1), ("weight", 64), ("bias", 2), ("bias", 2**24 + 1), ("shift", 1)]
)
def test_a_layer_that_engines_could_disagree_on_is_refused(world, part, value):
    layer = world.bundle.layers()[0]
    with pytest.raises(MultiverseError, match="exactness rule"):
        replace(layer, **{part: np.full_like(getattr(layer, part), value)}).check()


def test_the_picture_holds_and_the_rival_is_a_car(world):
    for figures in picture.long_race(world, 7, 0.1).values():
        assert figures["frame_db"] >= 31 and figures["rival_db"] >= 24


def test_the_picture_on_screen_owes_little_to_the_frame_and_is_still_at_rest(world):
    scores = upsampled.measure(world, 7, 0.2)
    for figure in ("frame_db", "rival_db"):
        assert scores["upsampler"][figure] >= scores["bicubic"][figure] + 4
    shipped = scores["upsampler"]
    without_diffusion = scores["upsampler, given the detail map's downsample"]
    assert 0 < shipped["frame_db"] - without_diffusion["frame_db"] < 1
    assert abs(shipped["no_brakes_db"] - without_diffusion["no_brakes_db"]) < 0.3
    assert 0.5 < shipped["frame_db"] - scores["detail map, with no network"]["frame_db"] < 1.5
    assert "upsampler, given a grey frame" in scores, "a released key of the report"
    shimmer = upsampled.shimmer(world, 7, 1)
    assert shimmer["on screen"] == 0 < shimmer["raw frames"]


def test_the_model_beats_a_linear_map_and_needs_its_guide(world):
    scores = {name: row["frame_db"] for name, row in picture.ablations(world, 7, 0.1).items()}
    played = scores["1 denoising step (as played)"]
    assert played >= scores["best linear map of the guide"] + 3
    assert played > scores["guide blanked"] + 10


def test_driving_matches_the_reference(world):
    figures = driving.measure(world, 7, 1)
    assert abs(figures["difference, %"]) < 2 and 30 < figures["bot's lap, s"] < 45
    assert figures["controls that move their car alone in one tick, of 8"] == 8
    # A tick of throttle moves a car one centimetre, which is less than the picture's grain.
    assert figures["controls that change their own view most, of 8"] >= 7
    assert figures["after a shunt: striker, m/s"] < 10 and figures["after a shunt: struck, m/s"] > 4
    assert (figures["runs of abuse"], figures["cars that left the barriers"], figures["cars that stuck"]) == (200, 0, 0)


def test_idle_cars_stay_put(world):
    figures = picture.idle(world, 7, 0.1)
    assert figures["furthest move, m"] == 0 and figures["last frame, dB"] >= 28


def test_left_and_right_are_mirror_images_on_open_road(world):
    turned = []
    for seed, steer in ((0, 3), (1, -3)):
        state = world.start(seed)
        for _ in range(20):
            state = world.step(state, (Controls(10, 0, steer), Controls()))
        turned.append(state.cars[0].heading)
    assert turned[0] < -0.05 and turned[0] == pytest.approx(-turned[1], rel=0.02)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(find_world("circuit"), tmp_path / "copy")


def test_a_world_keeps_its_identity_under_another_name_and_recipe(world, copy):
    manifest = json.loads((copy / "world.json").read_text())
    (copy / "world.json").write_text(json.dumps(manifest | {"recipe": {}}), "utf-8-sig")
    assert load_world(copy).bundle.identity == world.bundle.identity
    assert (copy / "tensors.npz").stat().st_size <= 10_000_000
    (copy / "upsampler.npz").unlink()
    assert load_world(copy).bundle.identity == world.bundle.identity


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("tensors.npz", lambda data: data[:-9], "tensors.npz is damaged"),
        ("tensors.npz", None, "cannot read .*tensors.npz"),
        ("world.json", None, "has no world.json"),
        ("world.json", lambda data: data[:40], "world.json is damaged"),
        ("world.json", lambda data: data.replace(b'"files"', b'"flies"'), "world.json is damaged"),
        ("world.json", lambda data: data.replace(b'"stride": 2', b'"stride": 1'), "world.json is damaged"),
        ("world.json", lambda data: data.replace(b'"format_version": 1', b'"format_version": 9'), "format_version 9"),
    ],
)
def test_a_damaged_world_names_the_cause(copy, name, damage, cause):
    if damage:
        (copy / name).write_bytes(damage((copy / name).read_bytes()))
    else:
        (copy / name).unlink()
    with pytest.raises(MultiverseError, match=cause):
        load_world(copy)


@given(st.data())
def test_a_manifest_with_any_field_spoiled_is_refused(copy, data):
    manifest = json.loads((find_world("circuit") / "world.json").read_text())
    field = data.draw(st.sampled_from(sorted(set(manifest) - {"recipe", "licence"})))
    (copy / "world.json").write_text(
        json.dumps(manifest | {field: data.draw(st.sampled_from([None, [], {}, "x", -1]))})
    )
    with pytest.raises(MultiverseError):
        load_world(copy)
