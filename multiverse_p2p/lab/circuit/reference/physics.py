"""Arcade car physics for batches of races: cars are (races, 2, 6), levels (races, 2, 3)."""

import numpy as np

from ....system.fixed import HEADING, SPIN, TICK_RATE, VX, VY, Array, Floats, X, Y
from .circuit import BARRIER_M, KERB_M, circuit

DT = 1 / TICK_RATE
_RADIUS_M = 1.0  # a car collides as discs along its length
_AXLE_M = 1.15
_LOOK_S = 2 * DT  # a contact removes the speed that would overlap within this time


def _ramp(value: Floats, low: float, high: float) -> Floats:
    return np.clip((value - low) / (high - low), 0, 1)


def _tyres(cars: Floats, local: Array, levels: Array) -> tuple[Array, Floats]:
    """Change of velocity (forward + left * 1j) and of spin, from engine, brakes and grip."""
    throttle, brake, steer = levels[..., 0] / 10, levels[..., 1] / 10, -levels[..., 2] / 5
    forward, left, spin = local.real, local.imag, cars[..., SPIN]
    grass = _ramp(abs(circuit().locate(cars[..., X], cars[..., Y])[1]), KERB_M - 0.5, KERB_M + 1)

    push = throttle * (13 - 0.2 * forward)
    push -= brake * (13 * _ramp(forward, 0, 2) + 8 * _ramp(forward, -11, -6))
    push -= 0.0022 * forward * abs(forward) + np.clip(forward * 2, -1, 1) + grass * 0.55 * forward

    grip = 22 * (1 - 0.3 * grass) * (1 - 0.3 * brake * _ramp(forward, 5, 15))
    slide = -np.clip(left * 9, -grip, grip)
    push -= 0.35 * abs(left) * np.clip(forward / 5, -1, 1)

    wanted = steer * forward / (5.5 + forward**2 / 29)
    wanted += 2.2 * left / (abs(forward) + 6) * np.clip(forward / 5, -1, 1)  # the tail comes back in line
    return (push + 1j * slide) * DT, (wanted - spin) * 0.22


def _barriers(position: Array, facing: Array, velocity: Array, local: Array) -> tuple[Array, Floats]:
    plan = circuit()
    ends = np.array([_AXLE_M, -_AXLE_M])
    probes = (position + velocity * _LOOK_S)[..., None] + facing[..., None] * ends
    index, offset = plan.locate(probes.real, probes.imag)
    inward = -np.sign(offset) * 1j * (plan.tangents[index] @ (1, 1j)) / facing[..., None]
    pushes = np.clip(abs(offset) - (BARRIER_M - _RADIUS_M), 0, 3) / _LOOK_S
    push = pushes.max(-1)
    normal = inward.mean(-1)
    scrape = -local * np.minimum(push * 0.014, 0.3)
    spin = np.clip((pushes[..., 0] - pushes[..., 1]) * 0.2, -1.2, 1.2) * normal.imag
    return normal * push + scrape, spin


def _contact(position: Array, facing: Array, velocity: Array) -> tuple[Array, Floats]:
    arms = np.array([_AXLE_M, 0, -_AXLE_M])
    discs = position[..., None] + facing[..., None] * arms
    apart = (discs[..., :, None] - discs[:, ::-1, None, :]) / facing[..., None, None]
    normal = apart / np.hypot(abs(apart), 0.3)
    relative = ((velocity - velocity[:, ::-1]) / facing)[..., None, None]
    closing = -(relative * normal.conj()).real
    pushes = np.maximum(closing - (abs(apart) - 2 * _RADIUS_M) / _LOOK_S, 0)
    pushes *= _ramp(abs(position - position[:, ::-1]), 8, 6)[..., None, None]
    share = pushes**2 / (np.sum(pushes**2, (-1, -2), keepdims=True) + 1e-12)
    impulses = 0.55 * share * pushes * normal
    spin = np.clip(0.12 * np.sum(impulses.imag * arms[:, None], (-1, -2)), -0.8, 0.8)
    return impulses.sum((-1, -2)), spin


def accelerations(cars: Floats, levels: Array) -> Floats:
    """One tick's change of (forward speed, leftward speed, spin), in each car's own axes."""
    position, velocity = cars[..., X] + 1j * cars[..., Y], cars[..., VX] + 1j * cars[..., VY]
    facing = np.exp(1j * cars[..., HEADING])
    local = velocity / facing
    parts = (
        _tyres(cars, local, levels),
        _barriers(position, facing, velocity, local),
        _contact(position, facing, velocity),
    )
    change, spin = np.sum([part[0] for part in parts], 0), np.sum([part[1] for part in parts], 0)
    return np.stack([change.real, change.imag, spin], -1)


def advance(cars: Floats, levels: Array) -> Floats:
    change = accelerations(cars, levels)
    kick = (change[..., 0] + 1j * change[..., 1]) * np.exp(1j * cars[..., HEADING])
    after = cars.copy()
    after[..., VX:] += np.stack([kick.real, kick.imag, change[..., 2]], -1)
    after[..., :VX] += after[..., VX:] * DT
    return after


def placed(index: Array, left_m: Floats | float, speed: Floats | float = 0.0) -> Floats:
    """Cars that face along the track, beside centre-line points. With no offset this is a respawn."""
    plan = circuit()
    tangent = plan.tangents[index]
    heading = np.arctan2(tangent[..., 1:], tangent[..., :1])
    velocity = tangent * np.asarray(speed)[..., None]
    return np.concatenate([plan.beside(index, left_m), heading, velocity, 0 * heading], -1)
