import pickle
import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from processes import ROOT

from multiverse_p2p import Controls, MultiverseError, load_replay, load_world
from multiverse_p2p.backends.integer_graphs import float_graph
from multiverse_p2p.backends.onnx_runtime import OnnxBackend
from multiverse_p2p.lab.checks.exactness import engines
from multiverse_p2p.lab.tour.evaluation.runs import Score, latents_of, survey
from multiverse_p2p.worlds.conditions import Conditions
from multiverse_p2p.worlds.loading import program_of
from multiverse_p2p.worlds.painter import GhostCar, Quality
from multiverse_p2p.worlds.tour.sampler import moment_of

GO = Controls(10, 0, 1)


def raced(tour, ticks, seats=4, seed=1, **start):
    states = [tour.start(seed, seats=seats, **start)]
    for _ in range(ticks):
        states.append(tour.step(states[-1], [GO] * seats))
    return states


@pytest.mark.parametrize("seats", [1, 3, 4])
def test_the_frame_is_the_decoded_latents(tour, seats):
    state = raced(tour, 1, seats)[-1]
    assert state.latents.shape == (seats, 32, 48, 64)
    assert state.latents.dtype == np.uint8
    assert state.frame.shape == (3 * seats, 192, 256)
    for seat, view in enumerate(np.split(state.frame, seats)):
        assert (tour.decode(state.latents[seat].copy()) == view.transpose(1, 2, 0)).all()
    assert tour.decode(state.latents[0], sharp=True).shape == (384, 512, 3)


def test_mistakes_are_named(tour):
    state = tour.start()
    with pytest.raises(ValueError, match="a latent is uint8"):
        tour.decode(state.latents)
    with pytest.raises(ValueError, match="seat must be from 0 to 1"):
        tour.white_box(state, 2)
    with pytest.raises(ValueError, match="1 to 4 seats"):
        tour.start(seats=5)


def test_predict_gives_the_cars_of_step_and_runs_no_network(tour, monkeypatch):
    exact = raced(tour, 8)
    monkeypatch.setattr(tour, "backend", None)
    ahead = exact[0]
    for _ in range(8):
        ahead = tour.predict(ahead, [GO] * 4)
    assert ahead.field.to_bytes() == exact[-1].field.to_bytes()
    assert ahead.cars[3].speed > 1


def test_the_grid_is_an_argument(tour):
    assert tour.ranking(tour.start(seats=4, grid=[2, 0, 3, 1])) == (2, 0, 3, 1)


def test_a_saved_state_is_small_and_steps_on_alike(tour):
    state = raced(tour, 7, conditions=Conditions("changing", "dusk"))[-1]
    before = tour.save(state)
    assert len(before) < 1_000_000
    after = tour.step(state, [GO] * 4)
    assert tour.save(state) == before
    for twin in (tour.load(before), pickle.loads(pickle.dumps(state))):
        assert (twin.frame == state.frame).all()
        assert tour.checksum(tour.step(twin, [GO] * 4)) == tour.checksum(after)


def test_damaged_bytes_are_refused_or_change_the_checksum(tour):
    state = raced(tour, 2, seats=2)[-1]
    data = tour.save(state)
    field_start = len(data) - len(state.field.to_bytes())
    cars_end = field_start + len(state.field.bytes_without_track())
    rng = np.random.default_rng(0)
    for place in [0, *rng.integers(field_start, size=40), *rng.integers(field_start, cars_end, size=80)]:
        damaged = bytearray(data)
        damaged[place] ^= 1 << int(rng.integers(8))
        try:
            loaded = tour.load(bytes(damaged))
        except ValueError:
            continue
        assert tour.checksum(loaded) != tour.checksum(state)
    for length in (0, 1, field_start, cars_end, len(data) - 1):
        with pytest.raises(ValueError, match="state"):
            tour.load(data[:length])
    assert tour.checksum(tour.corrupt(state)) != tour.checksum(state)


def test_the_latents_follow_the_seed_the_past_and_the_partner_but_not_the_other_pair(tour):
    state = raced(tour, 7)[-1]
    usual = tour.step(state, [GO] * 4).latents

    def changed(other, controls=(GO,) * 4):
        return (tour.step(other, controls).latents != usual).any((1, 2, 3)).tolist()

    assert changed(replace(state, field=replace(state.field, seed=2))) == [True] * 4
    memories = tuple(memory.copy() for memory in state.memories)
    for memory in memories:
        memory[1] = 40
    assert changed(replace(state, memories=memories)) == [True, True, False, False]


def test_every_engine_gives_the_known_answer(tour):
    network = tour.network(tour.bundle)
    exports = {form: OnnxBackend(float_graph(network, form), optimised=False) for form in ("int8", "rounded")}
    for name, backend in {"NumPy": program_of(tour.bundle).numpy(), **engines(tour), **exports}.items():
        assert type(tour)(tour.bundle, backend).fault() is None, name


def test_evaluation_draws_what_step_draws(tour):
    states = raced(tour, 8)
    for state, (_, latents) in zip(states, latents_of(tour, (moment_of(s.field) for s in states)), strict=True):
        assert (latents == state.cells[:2]).all()


def test_the_picture_is_close_to_the_reference_on_unseen_tracks(tour):
    score = Score()
    for _, shot in survey(tour, seed=7, share=0.12):
        score.add(shot, tour.decoder(shot.latent))
    assert score.decibels()["frame"] > 31
    assert score.decibels()["rival"] > 24


def test_a_sunny_road_shows_no_grid_of_cells(tour):
    state = tour.start()
    for _ in range(8):
        state = tour.step(state, [Controls()] * 2)
    road = tour.decoder(state.cells[0], sharp=True)[320:376, 16:128]
    mean_cell = road.reshape(7, 8, 14, 8, 3).mean((0, 2))
    assert mean_cell.std((0, 1)).max() < 0.4  # levels; twice as much can be seen


def test_the_painter_draws_a_prediction_much_as_the_step_would(tour):
    states = raced(tour, 40, seats=2)
    ahead = states[10]
    painter = tour.painter()
    for _ in range(30):
        ahead = tour.predict(ahead, [GO] * 2)
        (shown,) = painter.paint(ahead, [1], Quality.PLAIN)
    exact, stale = (tour.decode(state.latents[1]).astype(int) for state in (states[-1], ahead))
    assert abs(shown - exact).mean() < 1 < abs(stale - exact).mean()


def test_a_standing_view_is_still_and_yet_shows_the_brake_lights(tour):
    state = tour.start(seats=1)
    painter = tour.painter()
    shown = []
    for controls in [Controls()] * 20 + [Controls(1, 1)]:
        state = tour.step(state, [controls])
        shown += [picture.astype(int) for picture in painter.paint(state, [0], Quality.PLAIN)]
    assert abs(shown[-2] - shown[-3]).mean() < 0.05
    assert (shown[-1] - shown[-2])[..., 0].max() > 50


def test_a_ghost_shows_only_where_it_is(tour):
    state = ghost = tour.start(seats=1)
    for _ in range(45):
        ghost = tour.predict(ghost, [Controls(10)])
    (plain,), (haunted,) = (tour.painter().paint(state, [0], Quality.PLAIN, car) for car in (None, GhostCar(ghost, 0)))
    rows, columns = np.nonzero(abs(haunted.astype(int) - plain).max(2) > 25)
    assert len(rows) > 30
    assert np.ptp(rows) < 60
    assert np.ptp(columns) < 70


def test_a_damaged_decoder_is_named_and_stops_no_verifying(tour, tmp_path):
    folder = shutil.copytree(tour.bundle.folder, tmp_path / "copy")
    (folder / "decoder.npz").write_bytes(b"junk")
    world = load_world(folder, "cpu")
    assert world.checksum(world.start()) == tour.checksum(tour.start())
    with pytest.raises(MultiverseError, match=r"decoder\.npz is damaged"):
        world.decode(world.start().latents[0])


def test_the_demo_replay_begins_as_it_was_recorded_and_its_cars_finish_it(tour):
    replay = load_replay(ROOT / "replays" / "tour.mvr")
    *_, checked = islice(replay.states(), 200)
    assert checked.field.sky.rain > 0
    *_, last = replay.states(pictures=False)
    assert last.over
    assert last.winner == replay.winner
