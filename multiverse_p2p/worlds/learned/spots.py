"""Where the cars are in a learned world's picture."""

import numpy as np

from ...system.fixed import ONE
from ..angles import NEAREST_M, ROOF_M, Spot
from .camera import Camera, placings_of, shoot
from .memory.placing import COLUMNS, FIRST_CAR, PIXEL, ROWS
from .sampler import Moment


def spots_of(camera: Camera, moment: Moment, seat: int) -> list[Spot]:
    shot, _ = shoot(camera, moment.trails[seat], moment.bodies[seat], moment.models[seat])
    placings = placings_of(camera, moment.bodies[seat], shot, moment.bodies, moment.models)
    spots = []
    for car, placing in enumerate(placings[FIRST_CAR:]):
        roof = np.array([0, 0, ROOF_M]) - placing["eye"] / ONE
        right_m, down_m, ahead_m = (placing["rotation"] / ONE @ roof).tolist()
        if ahead_m > NEAREST_M and placing["opacity"]:
            metre = int(placing["focal"]) / PIXEL / ROWS / ahead_m
            spots.append(Spot(car, 0.5 + right_m * metre * ROWS / COLUMNS, 0.5 + down_m * metre, ahead_m, metre))
    return spots
