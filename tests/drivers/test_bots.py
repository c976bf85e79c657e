from dataclasses import replace

import numpy as np
import pytest
from tour_driving import IDLE, car, drive, driving, scene

from multiverse_p2p import make_bot
from multiverse_p2p.drivers.tour.bot import SKILLS, TourBot
from multiverse_p2p.system.fixed import ONE, TICK_RATE, VX, VY
from multiverse_p2p.tracks.built_in import built_in
from multiverse_p2p.tracks.generator import generate
from multiverse_p2p.worlds.conditions import Conditions
from multiverse_p2p.worlds.state import SUBTICKS


def race(track, strengths, laps, weather="clear"):
    """The last field, and the hardest knock that any car took, in m/s. No bot may respawn."""
    field = driving().start(0, laps, len(strengths), track, Conditions(weather))
    bots = [TourBot(seat, SKILLS[strength]) for seat, strength in enumerate(strengths)]
    knock = 0
    while not field.over:
        controls = [bot.drive(field) for bot in bots]
        assert not any(one.respawn for one in controls)
        before, field = field, driving().advance(field, controls)
        knock = max(knock, abs(field.poses - before.poses)[:, VX : VY + 1].max() / ONE)
    return field, knock


def test_stronger_bots_overtake_weaker_ones_cleanly():
    field, knock = race(built_in("Clover Park"), ["easy", "medium", "hard"], laps=2)
    assert field.order == (2, 1, 0) and knock < 3
    assert all(standing.finished for standing in field.standings)


def test_four_bots_finish_an_unseen_track_in_changing_weather():
    field, _ = race(generate(2), ["hard"] * 4, laps=2, weather="changing")
    assert all(standing.finished for standing in field.standings)


def test_the_seed_varies_a_bot_and_repeats_it():
    metres = [drive(scene(car(60, 0, 40)), 150, TourBot(0, seed=seed).drive).metres for seed in (1, 1, 2)]
    assert metres[0] == metres[1] != metres[2]


@pytest.mark.parametrize("parked_left", [-3, 0, 4])
def test_a_bot_goes_round_a_parked_car(parked_left):
    field = drive(scene(car(-50, parked_left, 45), car(10, parked_left)), 150, TourBot(0).drive, IDLE)
    assert field.order == (0, 1)
    assert field.poses[1].tolist() == scene(car(10, parked_left)).poses[0].tolist()


@pytest.mark.parametrize("degrees", [90, 135, 180, 270])
def test_a_bot_drives_away_from_a_wall_whichever_way_it_faces(degrees):
    field = scene(car(-40, 7.5, 0, degrees))
    bot = TourBot(0)
    assert drive(field, 8 * TICK_RATE, bot.drive).metres[0] > field.metres[0] + 30


def test_a_bot_that_gets_nowhere_respawns_in_the_end():
    field = scene(car(0))
    bot = TourBot(0)
    controls = [bot.drive(replace(field, tick=tick)) for tick in range(15 * TICK_RATE)]
    assert any(one.brake for one in controls)
    assert np.flatnonzero([one.respawn for one in controls]).tolist() == [12 * TICK_RATE]


def test_on_the_circuit_hard_passes_easy_and_laps_under_35_5_s(world):
    state = world.start(1, laps=2)
    bots = [make_bot(world, 0, "easy"), make_bot(world, 1, "hard")]
    while state.winner is None:
        poses, standings, controls = world.drive(state, [bot(state) for bot in bots])
        state = replace(state, tick=state.tick + 1, poses=poses, standings=standings, controls=controls)
    assert state.winner == 1
    assert state.standings[1].best_lap < 35.5 * TICK_RATE * SUBTICKS
