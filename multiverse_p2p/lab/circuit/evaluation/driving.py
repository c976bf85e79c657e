"""How the learned dynamics drive, beside the reference physics."""

from dataclasses import replace
from functools import partial

import numpy as np

from ....drivers.circuit import Bot
from ....drivers.pilot import Pilot
from ....system.fixed import HEADING, SEATS, TICK_RATE, VX, Array, Floats, X, Y, to_fixed, to_float
from ....worlds.circuit.world import GuidedWorld
from ....worlds.controls import Controls
from ..reference import physics
from ..reference.circuit import BARRIER_M, circuit
from ..reference.drivers import Advance, random_levels, scatter

_STRAIGHT = 40  # a centre-line point on the main straight


def _advance(world: GuidedWorld, cars: Floats, levels: Array) -> Floats:
    return to_float(world.dynamics.advance(to_fixed(cars), levels))


def lap_time(world: GuidedWorld, advance: Advance) -> float | None:
    """The bot's flying lap, with the rival parked on the grass. None if it does not get round."""
    cars = physics.placed(np.array([[-8, _STRAIGHT]]), np.array([[0.0, 9.0]]))
    bot, line_x, crossings = Bot(world.track, 0), circuit().points[0, X], []
    for tick in range(150 * TICK_RATE):
        controls, before = bot.drive(cars[0]), cars[0, 0]
        cars = advance(cars, np.array([[(controls.throttle, controls.brake, controls.steer), (0, 0, 0)]]))
        if before[X] < line_x <= cars[0, 0, X] and abs(before[Y] - circuit().points[0, Y]) < BARRIER_M:
            crossings.append(tick + (line_x - before[X]) / (cars[0, 0, X] - before[X]))
            if len(crossings) == 3:
                return float(crossings[2] - crossings[1]) / TICK_RATE
    return None


def abuse(world: GuidedWorld, seed: int, runs: int) -> dict[str, float | int]:
    """30 s of wall ramming, reversing or random controls. Then each car must drive away with no respawn."""
    rng, pilot = np.random.default_rng((seed, 1 << 41)), Pilot(world.track.centre_line)
    cars, shape = scatter(rng, runs), (runs, SEATS)
    style = np.broadcast_to(np.arange(runs)[:, None] % 3, shape)
    held, furthest = random_levels(rng, shape), np.zeros(shape)
    for tick in range(30 * TICK_RATE):
        held = np.where(rng.random((*shape, 1)) < 0.05, random_levels(rng, shape), held)
        levels = held.copy()
        if tick % 240 < 150:  # a run-up, so that the hit is a fast one
            levels[style == 0] = pilot.levels(cars, 0.0, 1.1)[style == 0]
        else:
            levels[style == 0, :2] = 10, 0
        levels[style == 1, :2] = 0, 10
        cars = _advance(world, cars, levels)
        furthest = np.maximum(furthest, abs(pilot.locate(cars)[1]))
    left_at, freed = cars[..., :2], np.zeros(shape, bool)
    for tick in range(20 * TICK_RATE):
        levels = pilot.levels(cars, np.array([2.0, -2.0]), 0.6)
        if tick % 150 < 45:  # back off first, as a player would
            levels[~freed] = (levels * (0, 0, -1) + (0, 10, 0))[~freed]
        cars = _advance(world, cars, levels)
        freed |= np.hypot(*(cars[..., :2] - left_at).transpose(2, 0, 1)) > 20
    return {
        "runs of abuse": runs,
        "cars that left the barriers": int((furthest > BARRIER_M).sum()),
        f"furthest from the centre line, m (barrier: {BARRIER_M:g})": float(furthest.max()),
        "cars that stuck": int((~freed).sum()),
    }


def responses(world: GuidedWorld) -> dict[str, int]:
    """One tick of each seat's throttle, brake, left and right, against coasting."""
    cars = physics.placed(np.array([_STRAIGHT, _STRAIGHT + 120]), 0.0, 20.0)
    state = replace(world.start(), poses=to_fixed(cars))
    coasting, acting, showing = world.step(state, [Controls()] * SEATS), 0, 0
    trials = (
        (Controls(throttle=10), VX, 1),
        (Controls(brake=10), VX, -1),
        (Controls(steer=-5), HEADING, 1),
        (Controls(steer=5), HEADING, -1),
    )
    for seat in range(SEATS):
        for controls, column, sign in trials:
            after = world.step(state, [controls if who == seat else Controls() for who in range(SEATS)])
            change = (to_float(after.poses) - to_float(coasting.poses) + np.pi) % (2 * np.pi) - np.pi
            views = abs(after.frame.astype(int) - coasting.frame).reshape(SEATS, -1).sum(1)
            acting += bool(change[seat, column] * sign > 0 and not change[1 - seat].any())
            showing += bool(views[seat] > views[1 - seat])
    return {
        "controls that move their car alone in one tick, of 8": acting,
        "controls that change their own view most, of 8": showing,
    }


def shunt(advance: Advance) -> Floats:
    """Both cars' speeds half a second after one is about to hit the other, parked, at 15 m/s."""
    cars = physics.placed(np.array([[_STRAIGHT, _STRAIGHT + 12]]), 0.0, np.array([[15.0, 0.0]]))
    for _ in range(TICK_RATE // 2):
        cars = advance(cars, np.zeros((1, SEATS, 3), int))
    return cars[0, :, VX]


def measure(world: GuidedWorld, seed: int, share: float) -> dict[str, float | int | None]:
    learned = partial(_advance, world)
    model, reference = lap_time(world, learned), lap_time(world, physics.advance)
    figures: dict[str, float | int | None] = {
        "bot's lap, s": model,
        "bot's lap in the reference, s": reference,
        "difference, %": 100 * (model / reference - 1) if model and reference else None,
        **responses(world),
    }
    for name, advance in (("", learned), (" in the reference", physics.advance)):
        figures[f"after a shunt{name}: striker, m/s"], figures[f"after a shunt{name}: struck, m/s"] = shunt(
            advance
        ).tolist()
    return figures | abuse(world, seed, int(200 * share))
