"""The screen's own cameras, and where the cars are in a picture."""

import numpy as np
import pytest

from multiverse_p2p import Controls, make_bot
from multiverse_p2p.worlds.angles import Angle
from multiverse_p2p.worlds.painter import Quality


@pytest.fixture(scope="module")
def drive(tour):
    states = [tour.start(1, seats=2)]
    bots = [make_bot(tour, seat) for seat in range(2)]
    for _ in range(450):
        states.append(tour.predict(states[-1], [bot(states[-1]) for bot in bots]))
    return states


def is_orange(picture, spot):
    """Just below the spot, and not just above it."""
    rows, columns, _ = picture.shape
    row, column, metre = int(spot.down * rows), int(spot.across * columns), int(spot.metre * rows)
    red, green, blue = picture[:, column - metre : column + metre].astype(int).transpose(2, 0, 1)
    orange = (red > green + 30) & (green > blue + 30)
    return orange[row : row + 3 * metre // 2].mean() > 0.15 and orange[row - metre : row - metre // 3].mean() < 0.05


@pytest.mark.parametrize("angle", Angle)
def test_each_camera_shows_the_car_at_its_spot_and_leaves_the_state_alone(tour, angle):
    state = tour.step(tour.start(1, seats=2), [Controls(10)] * 2)
    saved = tour.save(state)
    painter = tour.painter()
    chased = painter.paint(state, [0, 1], Quality.PLAIN)
    painter = tour.painter()
    painter.aim({0: angle})
    aimed = painter.paint(state, [0, 1], Quality.PLAIN)
    assert is_orange(aimed[0], tour.spots(state, 0, angle)[0])
    assert np.array_equal(aimed[0], chased[0]) == (angle is Angle.CHASE)
    assert np.array_equal(aimed[1], chased[1]) and tour.save(state) == saved


def test_trackside_cameras_keep_the_car_in_the_middle_and_cut_now_and_then(tour, drive):
    spots = [next(spot for spot in tour.spots(state, 0, Angle.TRACKSIDE) if spot.seat == 0) for state in drive]
    assert all(abs(spot.across - 0.5) < 0.01 and 5.5 < spot.ahead_m < 45 for spot in spots)
    cuts = np.flatnonzero(abs(np.diff([spot.ahead_m for spot in spots])) > 2.5)
    assert len(cuts) >= 2 and np.diff(cuts).min() > 30


def test_a_camera_on_a_rail_moves_between_ticks_too(tour, drive):
    glide = tour.painter().glide()
    for state in drive[60:62]:
        glide.aim(state, ())
    first, middle, last = (tour.viewpoint(glide.at(share), 0, Angle.TRACKSIDE)[0] for share in (0, 0.5, 1))
    assert abs(middle - (first + last) / 2) < 0.01 < abs(last - first) / 20


def test_the_circuits_cars_are_at_their_spots_too(world):
    state = world.start()
    (picture,) = world.painter().paint(state, [0], Quality.PLAIN)
    assert is_orange(picture, world.spots(state, 0, Angle.CHASE)[0])
