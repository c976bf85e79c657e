"""Picture quality: the model's frames against the reference renderer at the model's own car states."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ....drivers.circuit import Bot
from ....system.fixed import SEATS, TICK_RATE, Array, Bytes, to_float
from ....worlds.circuit.camera import FRAME_SHAPE
from ....worlds.circuit.sampler import GUIDE_CHANNELS
from ....worlds.circuit.state import CircuitState
from ....worlds.circuit.world import GuidedWorld
from ....worlds.controls import Controls
from ....worlds.world import MAX_LAPS
from ..reference.drivers import Drivers
from ..reference.render import render, rival_box

_MINUTE = 60 * TICK_RATE
RIVAL_RANGE_M = 25
_EVERY = 3  # ticks between scored frames


def decibels(squared_errors: list[Array]) -> float | None:
    """PSNR of the pooled error, so that bad frames count in full. None if there was nothing to score."""
    if not squared_errors:
        return None
    mean = sum(float(error.sum()) for error in squared_errors) / sum(error.size for error in squared_errors)
    return 10 * math.log10(255**2 / max(mean, 1e-9))


def _truth(state: CircuitState) -> Bytes:
    return render(to_float(state.poses), state.controls[-1, :, 1])


def _score(shots: list[tuple[CircuitState, Bytes, Array]]) -> dict[str, float | int | None]:
    """From (state, true frame, frame to score)."""
    frames, rivals = [], []
    for state, truth, frame in shots:
        frames.append((frame.astype(np.float32) - truth) ** 2)
        cars = to_float(state.poses)
        for seat in range(SEATS):
            if np.hypot(*(cars[0] - cars[1])[:2]) < RIVAL_RANGE_M and (box := rival_box(cars, seat)):
                rivals.append(frames[-1][3 * seat : 3 * seat + 3, box[0], box[1]])
    return {"frame_db": decibels(frames), "rival_db": decibels(rivals), "rival_views": len(rivals)}


def _shots(states: Iterator[CircuitState]) -> list[tuple[CircuitState, Bytes, Array]]:
    # Only the newest frame is kept, or a long run would hold every frame.
    return [(replace(s, frames=s.frames[-1:]), _truth(s), s.frame) for s in states if s.tick % _EVERY == 0]


def play(
    world: GuidedWorld, state: CircuitState, ticks: int, choose: Callable[[CircuitState], list[Controls]]
) -> Iterator[CircuitState]:
    for _ in range(ticks):
        state = world.step(state, choose(state))
        yield state


def unruly(seed: int) -> Callable[[CircuitState], list[Controls]]:
    """The reference racer's moody drivers. Training draws its seeds from another family."""
    drivers = Drivers(np.random.default_rng((seed, 1 << 40)), 1, temperament=1)
    return lambda state: [Controls(*levels) for levels in drivers.levels(to_float(state.poses)[None])[0].tolist()]


def long_race(world: GuidedWorld, seed: int, share: float) -> dict[str, dict[str, float | int | None]]:
    """Two bots race for ten minutes; then moody drivers crash and spin for two."""
    bots, minute = [Bot(world.track, seat) for seat in range(SEATS)], int(_MINUTE * share)
    race = play(world, world.start(seed, MAX_LAPS), 10 * minute, lambda state: [bot(state) for bot in bots])
    shots = _shots(state for state in race if not minute < state.tick <= 9 * minute)
    return {
        "first minute of ten": _score([shot for shot in shots if shot[0].tick <= minute]),
        "last minute of ten": _score([shot for shot in shots if shot[0].tick > minute]),
        "unruly driving": _score(_shots(play(world, world.start(seed, MAX_LAPS), 2 * minute, unruly(seed)))),
    }


def _linear_maps(world: GuidedWorld, shots: list[tuple[CircuitState, Bytes, Array]]) -> dict[str, list[Array]]:
    """Least squares from a pixel's guide to its colours. Both are fitted on the very frames that they are scored on."""
    guides = np.array([world.guide(state.poses)[..., :GUIDE_CHANNELS] for state, _, _ in shots]).reshape(
        len(shots), -1, GUIDE_CHANNELS
    )
    truths = np.array([truth for _, truth, _ in shots]).reshape(len(shots), FRAME_SHAPE[0], -1)
    inputs = np.concatenate([guides / np.float32(64) - 2, np.ones((*guides.shape[:2], 1), np.float32)], 2).transpose(
        1, 0, 2
    )
    grams = (inputs.transpose(0, 2, 1) @ inputs).astype(np.float64) + 1e-2 * np.eye(inputs.shape[2])
    products = inputs.transpose(0, 2, 1) @ truths.transpose(2, 0, 1)
    maps = {
        "best linear map of the guide": np.linalg.solve(grams.sum(0), products.sum(0, np.float64)),
        "a separate one at each pixel": np.linalg.solve(grams, products),
    }
    return {
        name: list(np.clip(inputs @ weights.astype(np.float32), 0, 255).transpose(1, 2, 0).reshape(-1, *FRAME_SHAPE))
        for name, weights in maps.items()
    }


def ablations(world: GuidedWorld, seed: int, share: float) -> dict[str, dict[str, float | int | None]]:
    """Every variant runs closed loop, on its own frames, over the same two minutes: bots, then moody drivers."""
    bots, moody, minute = [Bot(world.track, seat) for seat in range(SEATS)], unruly(seed + 1), int(_MINUTE * share)
    start = world.start(seed + 1, MAX_LAPS)
    states = list(play(world, start, 2 * minute, lambda s: [bot(s) for bot in bots] if s.tick < minute else moody(s)))
    shots = _shots(iter(states))

    def variant(steps: int = 1, guide: bool = True, context: bool = True) -> Iterator[Bytes]:
        own = start
        for state in states:
            planes, past = world.guide(state.poses), world.context(own)
            planes, past = (x if kept else np.full_like(x, 128) for x, kept in ((planes, guide), (past, context)))
            frame = world.sampler.frame(
                world.backend, planes, past, state.controls, world.sampler.noise(state.seed, state.tick), steps
            )
            own = replace(state, frames=(*own.frames[1:], frame))
            if state.tick % _EVERY == 0:
                yield frame

    variants = {
        "1 denoising step (as played)": [frame for _, _, frame in shots],
        "2 denoising steps": variant(steps=2),
        "4 denoising steps": variant(steps=4),
        "context blanked": variant(context=False),
        "guide blanked": variant(guide=False),
        **_linear_maps(world, shots),
    }
    return {
        name: _score([(state, truth, frame) for (state, truth, _), frame in zip(shots, frames, strict=True)])
        for name, frames in variants.items()
    }


def idle(world: GuidedWorld, seed: int, share: float) -> dict[str, float | int | None]:
    start, ticks = world.start(seed), int(2 * _MINUTE * share)
    (last,) = deque(play(world, start, ticks, lambda _: [Controls()] * SEATS), 1)
    return {
        "ticks": ticks,
        "furthest move, m": float(np.hypot(*to_float(last.poses - start.poses)[:, :2].T).max()),
        "first frame, dB": _score([(start, _truth(start), start.frame)])["frame_db"],
        "last frame, dB": _score([(last, _truth(last), last.frame)])["frame_db"],
    }
