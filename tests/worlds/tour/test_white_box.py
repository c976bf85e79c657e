import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.extending import is_jitted

from multiverse_p2p import Controls, load_track
from multiverse_p2p.system.fixed import ONE
from multiverse_p2p.tracks.built_in import BUILT_IN
from multiverse_p2p.tracks.document import THEMES, Track
from multiverse_p2p.worlds.conditions import Conditions
from multiverse_p2p.worlds.parts import latents
from multiverse_p2p.worlds.tour import embedding, raster, sampler, surroundings
from multiverse_p2p.worlds.tour.camera import ABOVE_MM, FOCAL_PX, HEIGHT, HORIZON_ROW, WIDTH
from multiverse_p2p.worlds.tour.scene.kinds import Kind
from multiverse_p2p.worlds.tour.scene.layout import FULL_SIZE, scene_of
from multiverse_p2p.worlds.tour.white_box import white_box


def driven(tour, ticks=45, **start):
    state = tour.start(1, seats=4, **start)
    for _ in range(ticks):
        state = tour.predict(state, [Controls(10, 0, 1), Controls(8), Controls(10), Controls(10, 0, -1)])
    return state


def triangles_near(traffic, camera, reach_mm):
    """Each face as two triangles about the camera, in the world's axes."""
    corners, records = traffic.scene.faces
    found = []
    for instance in np.concatenate([traffic.cars, traffic.scene.instances]):
        place = complex(instance["x"] - camera.x, instance["y"] - camera.y)
        if abs(place) < reach_mm + instance["radius"]:
            faces = slice(instance["first_face"], instance["end_face"])
            points = corners[faces][records["reach"][faces] > 1.1 * abs(place)] * instance["zoom"] / FULL_SIZE
            flat = place + (points[..., 0] + 1j * points[..., 1]) * complex(instance["cos"], instance["sin"]) / ONE
            found.append(np.stack([flat.real, flat.imag, points[..., 2] - ABOVE_MM], -1))
    quads = np.concatenate(found)
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])


def first_hit(triangles, ray):
    """Möller and Trumbore's test, from the origin."""
    first, second = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    across, back = np.cross(ray, second), np.cross(-triangles[:, 0], first)
    with np.errstate(all="ignore"):
        u, v, t = (
            part / (first * across).sum(1)
            for part in ((-triangles[:, 0] * across).sum(1), back @ ray, (second * back).sum(1))
        )
        return t[(u >= 0) & (v >= 0) & (u + v <= 1) & (t > 800)].min(initial=np.inf)


def test_depths_are_those_of_a_plain_ray_caster(tour):
    traffic = sampler.moment_of(driven(tour).field).traffic
    box = white_box(traffic, 3)
    triangles = triangles_near(traffic, box.camera, 40_000)
    facing = complex(box.camera.cos, box.camera.sin) / ONE
    agreed = []
    for row, column in np.random.default_rng(0).integers((4 * HEIGHT, WIDTH), size=(500, 2)):
        right = (column + (3, 7, 1, 5)[row % 4] / 8 - WIDTH / 2) / FOCAL_PX
        up = (HORIZON_ROW - (row + 0.5) / 4) / FOCAL_PX
        flat = facing * complex(1, -right)
        depth = min(first_hit(triangles, np.array([flat.real, flat.imag, up])), -ABOVE_MM / up if up < 0 else np.inf)
        if depth < 30_000:
            agreed.append(abs(raster.AT_ONE_MM / box.keys[row, column] / depth - 1) < 0.02)
    assert len(agreed) > 250
    assert np.mean(agreed) > 0.98


def test_the_white_box_shows_the_race_and_no_weather(tour):
    state = driven(tour, ticks=0)
    kinds = tour.white_box(state, 3)
    assert kinds.shape == (HEIGHT, WIDTH)
    assert {Kind.PAINT_0, Kind.PAINT_1, Kind.PAINT_2, Kind.PAINT_3, Kind.SKY, Kind.INK} <= set(kinds.flat)
    assert (tour.white_box(driven(tour, 0, conditions=Conditions("rain", "night")), 3) == kinds).all()
    assert Kind.TAIL_LIGHT_BRAKING not in kinds
    assert Kind.TAIL_LIGHT_BRAKING in tour.white_box(tour.predict(state, [Controls(brake=5)] * 4), 3)


def test_two_threads_that_draw_at_once_do_not_spoil_each_others_inputs(tour):
    state = driven(tour)

    def planes(seat):
        return tour.sampler.inputs(sampler.moment_of(state.field), [seat], state.memories)[0].tobytes()

    alone = [planes(seat) for seat in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(planes, [0, 1, 2, 3] * 10)) == alone * 10


def test_a_trail_lies_behind_a_moving_car_and_tells_of_its_brakes(tour):
    def trails(state):
        planes = tour.network_inputs(state)[0][0]
        return planes[..., surroundings.TRAIL_SPEED] > 140, planes[..., surroundings.TRAIL_OF_BRAKING] > 140

    assert not np.any(trails(driven(tour, ticks=0)))
    moving = driven(tour)
    speed, braking = trails(moving)
    assert speed[-1, speed.shape[1] // 2]
    assert not speed[: HORIZON_ROW // embedding.CELL].any()
    assert not braking.any()
    assert trails(tour.predict(moving, [Controls(brake=5)] * 4))[1].any()


def test_the_kernels_give_the_same_bits_interpreted(tour, monkeypatch):
    state = tour.step(driven(tour, conditions=Conditions("rain", "dusk")), [Controls()] * 4)
    moment = sampler.moment_of(state.field)
    compiled = (*tour.sampler.inputs(moment, [2], state.memories), latents.remember(state.cells[:1]))
    for module in (raster, embedding, surroundings, latents, sampler, sys.modules[white_box.__module__]):
        for name, value in vars(module).items():
            if is_jitted(value):
                monkeypatch.setattr(module, name, value.py_func)
    with np.errstate(over="ignore"):
        interpreted = (*tour.sampler.inputs(moment, [2], state.memories), latents.remember(state.cells[:1]))
    for ours, theirs in zip(compiled, interpreted, strict=True):
        assert (ours == theirs).all()


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_scenery_stands_between_the_walls(name):
    track = load_track(name)
    geometry, scene = track.geometry, scene_of(track)
    line = (geometry.x + 1j * geometry.y) * 1000 / ONE
    for instance in scene.instances[len(line) // 8 :]:
        corners = scene.faces.corners[instance["first_face"] : instance["end_face"]].reshape(-1, 3) * instance["zoom"]
        feet = corners[corners[:, 2] < 1500 * FULL_SIZE] / FULL_SIZE
        turn = complex(instance["cos"], instance["sin"]) / ONE
        points = np.unique(complex(instance["x"], instance["y"]) + (feet[:, 0] + 1j * feet[:, 1]) * turn)
        near = np.flatnonzero(abs(line - complex(instance["x"], instance["y"])) < instance["radius"] + 20_000)
        if len(near) and len(points):
            stations = near[abs(points[:, None] - line[near]).argmin(1)]
            offsets = (points - line[stations]) * (geometry.cos[stations] - 1j * geometry.sin[stations]) / ONE
            walls = np.where(offsets.imag > 0, geometry.wall_left[stations], geometry.wall_right[stations])
            assert (abs(offsets) > walls * 1000 / ONE - 100).all()


def test_each_theme_has_its_own_land_and_the_name_changes_nothing(tour):
    points = load_track(BUILT_IN[0]).points
    seen = [frozenset(tour.white_box(driven(tour, 0, track=Track("A", points, theme)), 0).flat) for theme in THEMES]
    assert len(set(seen)) == len(THEMES)
    assert (scene_of(Track("A", points)).instances == scene_of(Track("B", points)).instances).all()
