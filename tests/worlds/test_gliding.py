from dataclasses import replace
from itertools import pairwise

import numpy as np

from multiverse_p2p import Controls
from multiverse_p2p.system.fixed import HEADING, ONE, TURN, X
from multiverse_p2p.worlds.painter import Quality

GO = [Controls(10)] * 2


def driving(tour, ticks=60):
    state = tour.start(1)
    for _ in range(ticks):
        state = tour.predict(state, GO)
    return state


def moved(state, seat, column, to):
    poses = state.field.poses.copy()
    poses[seat, column] = to
    return replace(state, field=replace(state.field, poses=poses))


def glide_through(tour, *states):
    glide = tour.painter().glide()
    for state in states:
        glide.aim(state, own_seats=(0,))
    return glide


def test_cars_glide_from_one_tick_to_the_next_and_turn_the_short_way(tour):
    first = driving(tour)
    second = tour.predict(first, GO)
    glide = glide_through(tour, first, second)
    assert (glide.at(1).field.poses == second.field.poses).all() and not glide.is_needed
    halfway = (first.field.poses + second.field.poses) / 2
    assert abs(glide.at(0.5).field.poses - halfway)[:, :HEADING].max() <= 1
    glide = glide_through(tour, moved(first, 0, HEADING, TURN - 30), moved(second, 0, HEADING, 10))
    assert glide.at(0.5).field.poses[0, HEADING] == TURN - 10


def test_a_rival_catches_up_with_a_rollback_but_our_car_and_a_respawn_are_shown_at_once(tour):
    first = driving(tour)
    second = tour.predict(first, GO)

    def lag_after(seat, metres):
        state = moved(second, seat, X, second.field.poses[seat, X] + metres * ONE)
        glide = glide_through(tour, first)
        for _ in range(12):
            glide.aim(state, own_seats=(0,))
            yield (state.field.poses[seat, X] - glide.at(1).field.poses[seat, X]) / ONE
            state = tour.predict(state, GO)

    lags = list(lag_after(1, 1))
    assert 0.6 < lags[0] < 0.8 and lags[-1] < 0.05
    assert all(later < earlier for earlier, later in pairwise(lags))
    assert next(lag_after(0, 1)) == next(lag_after(1, 9)) == 0


def test_frames_between_ticks_leave_the_ticks_pictures_much_as_they_were(tour):
    state = driving(tour)
    once, twice = tour.painter(), tour.painter()
    glide = twice.glide()
    for _ in range(8):
        state = tour.predict(state, GO)
        glide.aim(state, (0,))
        [plain] = once.paint(state, [0], Quality.PLAIN)
        [between], [last] = (twice.paint(glide.at(share), [0], Quality.PLAIN) for share in (0.5, 1))
    assert np.array_equal(plain, last)
    assert abs(plain.astype(int) - between).mean() > 0.5
