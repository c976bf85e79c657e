"""The shipped learned world: its step, its picture, and what a player meets in it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from processes import ROOT, assert_agree

from lockstep import Terms, sync_test
from multiverse_p2p import Controls, make_bot
from multiverse_p2p.lab.checks import exactness
from multiverse_p2p.system.errors import WorldError
from multiverse_p2p.system.fixed import ONE, TURN
from multiverse_p2p.worlds.learned.sampler import Sampler
from multiverse_p2p.worlds.loading import race_in
from multiverse_p2p.worlds.packs import pack, unpack
from multiverse_p2p.worlds.painter import GhostCar, Quality

FOLDER = ROOT / "weights" / "speedway"
HOST = ("--host", "--bind", "127.0.0.1", "--port", 0, "--headless", "--world", "speedway")


def raced(world, ticks, seats=2):
    """A prediction."""
    state = world.start(1, seats=seats)
    bots = [make_bot(world, seat, "hard", 1) for seat in range(seats)]
    for _ in range(ticks):
        state = world.predict(state, [bot(state) for bot in bots])
    return state


def poses_of(state):
    return state.field.bodies / np.array([ONE] * 3 + [TURN / (2 * np.pi)] * 3)


def decibels(first, second):
    return 10 * np.log10(255**2 / np.square(first.astype(float) - second).mean())


def test_it_is_small_and_carries_its_own_licence(speedway):
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 12e6
    assert "Free Art License" in speedway.bundle.licence
    assert "TORCS" in speedway.bundle.credit
    assert "Free Art License" in (FOLDER / "LICENSE.md").read_text("utf-8")


def test_its_replay_verifies(run):
    status, output, _ = run("verify", ROOT / "replays" / "speedway.mvr", "--backend", "cpu")
    assert status == 0
    assert "Verified" in output


def test_every_engine_gives_the_references_checksums(speedway):
    figures = exactness.measure(speedway, seed=3, share=0.001)
    assert len(figures) >= 5
    assert set(figures.values()) == {3}


def test_it_is_fit_for_rollback(speedway):
    assert sync_test(race_in(speedway), Terms(3, {"laps": 1}, seats=2), ticks=20) is None


def test_two_processes_race_and_a_flipped_bit_is_repaired(speedway, launch):
    host = launch("host", *HOST, "--ticks", 45)
    guest = launch("guest", *host.join_flags(), "--headless", "--corrupt-at", 20)
    for report in assert_agree(host, guest):
        assert (report["ticks"], report["desyncs"], report["repairs"]) == (45, 1, 1)


def test_a_prediction_leads_to_the_steps_cars_and_camera(speedway):
    stepped = predicted = speedway.start(1)
    for _ in range(12):
        controls = [Controls(10, 0, 4), Controls(6, 0, -2)]
        stepped = speedway.step(stepped, controls)
        predicted = speedway.predict(predicted, controls)
    assert predicted.cars == stepped.cars
    assert (speedway.guide(predicted, 1) == speedway.guide(stepped, 1)).all()


def test_posed_cars_give_the_picture_that_they_gave_when_driven_and_drive_on(speedway):
    driven = raced(speedway, 120)
    posed = speedway.start(1)
    for _ in range(45):
        driven = speedway.predict(driven, [Controls(7)] * 2)
        posed = speedway.undrawn(posed, speedway.driving.posed(posed.field, poses_of(driven)))
    driven = speedway.step(driven, [Controls(7)] * 2)
    posed = speedway.posed(posed, poses_of(driven), [(0.7, 0, 0)] * 2)
    assert posed.frame.shape == (6, 192, 256)
    assert decibels(posed.frame, driven.frame) > 36
    assert speedway.driven(posed, [(0.7, 0, 0)] * 2).cars[0].speed == pytest.approx(driven.cars[0].speed, abs=1)
    assert driven.cars[0].speed > 15


def test_the_network_lights_the_brakes_and_the_memory_does_not(speedway):
    state = raced(speedway, 150)
    for _ in range(7):  # the network has now seen these cars
        state = speedway.step(state, [Controls(5)] * 2)
    poses = poses_of(speedway.predict(state, [Controls(5)] * 2))
    coasting, braking = (speedway.posed(state, poses, [(0, brake, 0)] * 2) for brake in (0, 0.5))
    for seat, levels in enumerate((40, 8)):  # the second car's lamps are dim in TORCS too
        assert (speedway.guide(coasting, seat) == speedway.guide(braking, seat)).all()
        red, green = braking.frame[3 * seat :][:2].astype(int) - coasting.frame[3 * seat :][:2]
        redder = red - green
        assert (redder[96:] > levels).sum() >= 20
        assert abs(redder[:48]).mean() < 1


def test_the_decoder_keeps_to_the_memorys_picture_all_round_the_lap(speedway):
    state = speedway.start(1, seats=1)
    bot = make_bot(speedway, 0, "hard", 1)
    guides = []
    while not state.standings[0].last_lap:
        for _ in range(200):
            state = speedway.predict(state, [bot(state)])
        state = speedway.step(state, [bot(state)])
        guides.append(speedway.guide(state, 0))
        assert decibels(speedway.decode(state.latents[0]), guides[-1]) > 25
    assert max(map(decibels, guides, guides[1:])) < 22


def test_a_rival_and_a_ghost_are_drawn(speedway):
    alone = speedway.start(1, seats=1)
    ghost = raced(speedway, 50, seats=1)
    (plain,), (haunted,) = (
        speedway.painter().paint(alone, [0], Quality.PLAIN, car) for car in (None, GhostCar(ghost, 0))
    )
    assert (abs(plain.astype(int) - haunted).max(2) > 20).sum() > 100
    behind = speedway.start(1, grid=(1, 0))
    poses = poses_of(behind)
    poses[1, 2] += 1000
    gone = speedway.posed(behind, poses)
    assert (abs(speedway.guide(behind, 0).astype(int) - speedway.guide(gone, 0)).max(2) > 40).sum() > 200


@settings(max_examples=40)
@given(st.integers(1, 400), st.binary(min_size=1, max_size=8))
def test_a_damaged_state_is_refused_or_steps(speedway, from_end, damage):
    saved = bytearray(speedway.save(speedway.start(1)))
    saved[-from_end : len(saved) - from_end + len(damage)] = damage
    try:
        state = speedway.load(bytes(saved))
    except ValueError:
        return
    assert speedway.step(state, [Controls(10)] * 2).tick == state.tick + 1


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("memory.counts", lambda counts: counts + np.int32(1), "memory.places"),
        ("memory.ground", np.ones_like, "ground"),
        ("memory.places", lambda steps: steps + np.int32(1000), "too far away"),
        ("memory.axis_bits", lambda bits: bits + np.uint8(30), "memory.axis_bits"),
        ("camera.sky_zoom", np.zeros_like, "camera.sky_zoom"),
        ("camera.floor", lambda floor: floor[1:], "camera.floor"),
    ],
)
def test_a_tensor_that_would_be_unsafe_is_named(speedway, name, change, cause):
    tensors = speedway.bundle.tensors
    with pytest.raises(WorldError, match=cause):
        Sampler(tensors | {name: change(tensors[name])})


def test_it_packs_and_passes_the_checks_of_a_strangers_world(speedway):
    unpacked = unpack(pack(FOLDER))
    assert unpacked.bundle.identity == speedway.bundle.identity
    assert "Free Art License" in unpacked.licence_text()
