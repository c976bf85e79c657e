"""The picture on screen against the reference renderer at the same size."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from ....drivers.circuit import Bot
from ....system.fixed import SEATS, TICK_RATE, Array, Bytes, to_float
from ....worlds.bicubic import enlarged
from ....worlds.circuit.camera import HEIGHT, WIDTH
from ....worlds.circuit.painter import open_upsampler
from ....worlds.circuit.state import CircuitState
from ....worlds.circuit.upsampler.layout import SCALE, SHARP_HEIGHT, SHARP_WIDTH
from ....worlds.circuit.upsampler.steady import Steadier
from ....worlds.circuit.world import GuidedWorld
from ....worlds.controls import Controls
from ....worlds.world import MAX_LAPS
from ..reference.render import render, rival_box
from .picture import RIVAL_RANGE_M, decibels, play, unruly

if TYPE_CHECKING:  # importing it imports numba
    from ....worlds.circuit.upsampler.detailed import DetailUpsampler

_EVERY = 15
_BOTH = tuple(range(SEATS))


def _without_the_frame(upsampler: "DetailUpsampler", state: CircuitState) -> dict[str, list[Bytes]]:
    """The best that can be shown with no diffusion model: its frame is made from the detail map, or not needed."""
    joined, alone = [], []
    for seat in _BOTH:
        detail = upsampler.detail.look(state.poses, seat)
        picture = detail.reshape(SHARP_WIDTH, SHARP_HEIGHT, 4).transpose(1, 0, 2)[..., :3]
        downsample = picture.reshape(HEIGHT, SCALE, WIDTH, SCALE, 3).mean((1, 3)).transpose(2, 0, 1)
        joined.append(upsampler.join(detail, _levels(downsample)))
        alone.append(_levels(picture))
    return {"upsampler, given the detail map's downsample": joined, "detail map, with no network": alone}


def _levels(image: Array) -> Bytes:
    return np.rint(image).clip(0, 255).astype(np.uint8)


def measure(world: GuidedWorld, seed: int, share: float) -> dict[str, dict[str, float | None]]:
    """A minute of bots, then one of moody drivers.

    The rows with the detail map show what the picture owes to the model's frame. The row with a grey frame does not:
    the upsampler takes all coarse colour from its frame, so that row is low by construction. Reports keep its key.
    """
    if (upsampler := open_upsampler(world.bundle, world.track)) is None:
        return {"this world has no upsampler": {}}
    bots, moody, minute = [Bot(world.track, seat) for seat in _BOTH], unruly(seed + 2), int(60 * TICK_RATE * share)
    states = play(
        world,
        world.start(seed, MAX_LAPS),
        2 * minute,
        lambda s: [bot(s) for bot in bots] if s.tick < minute else moody(s),
    )
    frames, rivals = defaultdict[str, list[Array]](list), defaultdict[str, list[Array]](list)
    unbraked = defaultdict[str, list[Array]](list)
    for state in (state for state in states if state.tick % _EVERY == 0):
        cars, views = to_float(state.poses), np.split(state.frame, SEATS)
        truth = np.split(
            render(cars, state.controls[-1, :, 1], SHARP_HEIGHT, SHARP_WIDTH, 2).transpose(1, 2, 0), SEATS, 2
        )
        variants = {
            "bicubic": [enlarged(view, SCALE) for view in views],
            "upsampler": upsampler(state, state.frame, _BOTH),
            "upsampler, given a grey frame": upsampler(state, np.full_like(state.frame, 128), _BOTH),
            **_without_the_frame(upsampler, state),
        }
        braking = state.controls[-1, :, 1].any()
        for name, pictures in variants.items():
            for seat, picture in enumerate(pictures):
                error = (
                    np.square(picture.astype(np.float32) - truth[seat])
                    .reshape(-1, SCALE, WIDTH, SCALE * 3)
                    .mean((1, 3))
                )
                frames[name].append(error)
                if not braking:  # the detail map has no brake lights
                    unbraked[name].append(error)
                if np.hypot(*(cars[0] - cars[1])[:2]) < RIVAL_RANGE_M and (box := rival_box(cars, seat)):
                    rivals[name].append(error[box])
    return {
        name: {
            "frame_db": decibels(frames[name]),
            "rival_db": decibels(rivals[name]),
            "no_brakes_db": decibels(unbraked[name]),
        }
        for name in frames
    }


def shimmer(world: GuidedWorld, seed: int, share: float) -> dict[str, float]:
    """The mean change from tick to tick, in levels, while both cars stand on the grid."""
    states, steady = (
        list(play(world, world.start(seed), TICK_RATE, lambda _: [Controls()] * SEATS)),
        Steadier(world.guide),
    )
    upsampler = open_upsampler(world.bundle, world.track) or (lambda state, frame, seats: [frame])
    films = {
        "raw frames": [state.frame for state in states],
        "on screen": [upsampler(s, steady(s), (0,))[0] for s in states],
    }
    return {name: float(abs(np.diff(np.array(film, int), axis=0)).mean()) for name, film in films.items()}
