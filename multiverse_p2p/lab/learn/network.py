"""Teaching the U-Net to mend the memory's pictures, on frames that the memory never saw."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...system.fixed import ONE, TICK_RATE, TURN, Bytes, Floats, Ints
from ...worlds.learned.camera import YAW, Z
from ...worlds.learned.sampler import BRAKE, FIRST_PLACE, MODEL_CONDITION, PLANES, Moment, Sampler
from ...worlds.parts.latents import (
    CELL_COLOURS,
    CONDITIONS,
    CONTEXT,
    PAIR,
    PAST_TICKS,
    PICTURE,
    no_memories,
    remember,
)
from ..training.diffusion.denoising import Batch, Rounding, denoising_optimiser, denoising_step, follow_rounding
from ..training.diffusion.finishing import Sample
from ..training.diffusion.networks import (
    PICTURE_RANGE,
    Networks,
    from_bytes,
    from_cells,
    start_from_components,
    to_bytes,
    to_cells,
)
from .filming import NETWORK, Filming
from .footage import frames as video_frames

_STRIDE_S = PAST_TICKS[0] / TICK_RATE
_SAME_MOMENT_S = 0.04
_STREAMS = 32
_RUN_STEPS = 6
_LONE_SHARE = 0.1  # of the runs have a blank second view, as a predicted picture has
_FALSE_MEMORIES = 0.3  # of them begin with another's, as after a respawn, so that the network learns to let go
_CAR_EMPHASIS, _BRAKING_EMPHASIS = 0.5, 2.0
_ROUNDING = Rounding(0.9, 0.91, 0.96)
_ROUNDING_PAIRS = 6
_PACE = 0.7
_OUT_OF_SIGHT = 1000 * ONE


@dataclass
class _Stream:
    """It plays through a few frames, and remembers the network's own latents."""

    frames: list[int]  # one for each view
    memories: list[Bytes]
    steps_left: int


def _nearest(frames: Ints, times: Floats, wanted: Floats) -> Ints:
    """Of these frames, the one at each wanted time, or -1."""
    if not len(frames):
        return np.full(len(wanted), -1)
    nearest = np.rint(np.interp(wanted, times, np.arange(len(times)))).astype(int)
    return np.where(abs(times[nearest] - wanted) < _SAME_MOMENT_S, frames[nearest], -1)


class NetworkTrainer:
    def __init__(self, filming: Filming, sampler: Sampler, networks: Networks, pool: Executor) -> None:
        self._filming = filming
        self._sampler = sampler
        self._networks = networks
        self._pool = pool
        self._rng = np.random.default_rng()
        frames = filming.all
        self._bodies = np.stack([filming.bodies(frames), filming.bodies(frames, rival=True)], 1)
        self._pedals = np.stack([filming.pedals(frames), filming.pedals(frames, rival=True)], 1)
        self._trails = filming.trails(frames)
        self._one_car = len(set(filming.seat)) == 1
        self._later = np.full(len(filming), -1)
        self._partner = np.full(len(filming), -1)
        ours = filming.use == NETWORK
        for race, seat in set(zip(filming.race.tolist(), filming.seat.tolist(), strict=True)):
            own, others = (frames[ours & (filming.race == race) & (filming.seat == one)] for one in (seat, 1 - seat))
            self._later[own] = _nearest(own, filming.times(own), filming.times(own) + _STRIDE_S)
            self._partner[own] = _nearest(others, filming.times(others), filming.times(own))
        odds = filming.interest() * ours
        self._odds = odds / odds.sum()
        self._streams = [self._begun(list(no_memories(PAIR))) for _ in range(_STREAMS)]

    def _begun(self, memories: list[Bytes]) -> _Stream:
        first, stranger = self._rng.choice(len(self._odds), 2, p=self._odds).tolist()
        frames = [first, int(self._partner[first]) if self._partner[first] >= 0 else stranger]
        frames.sort(key=lambda frame: self._filming.seat[frame])
        if self._rng.random() < _LONE_SHARE:
            frames = [first]
        kept = memories if self._rng.random() < _FALSE_MEMORIES else list(no_memories(PAIR))
        return _Stream(frames, kept, int(self._rng.integers(1, 2 * _RUN_STEPS)))

    def _moment(self, frame: int, view: int) -> Moment:
        """With the frame's own car in the seat `view`. A rival that has no log is out of sight, doing anything."""
        bodies, pedals = self._bodies[frame].copy(), self._pedals[frame].copy()
        if self._filming.rival_drive[frame] < 0:
            bodies[1] = bodies[0]
            bodies[1, Z] += _OUT_OF_SIGHT
            bodies[1, YAW] = self._rng.integers(TURN)
            pedals[1, BRAKE] = self._rng.integers(-3 * ONE, ONE).clip(0)
        order = [view, 1 - view]
        seat = self._filming.seat[frame]
        trails = np.stack([self._trails[frame]] * PAIR)
        models = np.array([seat, 1 - seat])[order]
        return Moment(bodies[order], models, pedals[order], trails, int(self._rng.integers(2**63)), 0)

    def _batch(self, streams: list[_Stream]) -> Batch:
        planes = np.full((len(streams), *PLANES.shape), 128, np.uint8)
        context = np.full((len(streams), *CONTEXT.shape), 128, np.uint8)
        views = [(pair, view, frame) for pair, stream in enumerate(streams) for view, frame in enumerate(stream.frames)]

        def filled(pair: int, view: int, frame: int) -> Bytes:
            moment = self._moment(frame, view)
            self._sampler.fill(moment, view, streams[pair].memories, planes[pair, view], context[pair, view])
            if self._one_car:  # so that the recoloured car is drawn as well as the one that was filmed
                context[pair, view, ..., MODEL_CONDITION - CONDITIONS] = self._rng.integers(80, 177)
            return self._filming.picture(frame)

        pictures = np.stack(list(self._pool.map(filled, *zip(*views, strict=True))))
        inputs = [from_bytes(array.reshape(-1, *array.shape[2:])) for array in (planes, context)]
        shown = [PAIR * pair + view for pair, view, _ in views]
        marks = inputs[0][shown, CELL_COLOURS:FIRST_PLACE].mean(1)
        emphasis = 1 + _CAR_EMPHASIS * (marks < -0.1) + _BRAKING_EMPHASIS * (marks > 0.1)
        target = to_cells(torch.from_numpy(pictures)).float().div_(255)
        huds = np.stack([self._filming.hidden(frame) for _, _, frame in views])
        if huds.any():  # under a HUD or a car with no log, the memory's own picture is all that is known
            hidden = to_cells(torch.from_numpy(huds[..., None].repeat(3, 3)))
            target = torch.where(hidden, self._guide_cells(inputs[0][shown]), target)
        return Batch(inputs[0], inputs[1], shown, target, emphasis)

    @staticmethod
    def _guide_cells(planes: Tensor) -> Tensor:
        return (planes[:, :CELL_COLOURS] / PICTURE_RANGE + 1) / 2

    def _advance(self, latents: Bytes) -> None:
        stream = self._streams.pop(0)
        stream.memories = [*stream.memories[PAST_TICKS[0] :], *[remember(latents)] * PAST_TICKS[0]]
        stream.frames = self._later[stream.frames].tolist()
        stream.steps_left -= 1
        ended = not stream.steps_left or min(stream.frames) < 0
        self._streams.append(self._begun(stream.memories) if ended else stream)

    def start(self) -> None:
        """The networks begin by passing the memory's picture on."""
        planes = self._batch(self._streams[:_ROUNDING_PAIRS]).planes[::PAIR, :CELL_COLOURS]
        start_from_components(self._networks, planes.permute(0, 2, 3, 1).reshape(-1, CELL_COLOURS))

    def fit(self, shares: Iterable[float]) -> Iterator[float]:
        """A step for each share of the training done, which must end at 1. It gives the mean square errors."""
        optimiser = denoising_optimiser(self._networks)
        for step, done in enumerate(shares, 1):
            follow_rounding(
                self._networks.unet, done, _ROUNDING, lambda: self._batch(self._streams[:_ROUNDING_PAIRS])[:2]
            )
            pace = _PACE * min(step / 100, 0.01 + (1 - done) ** 1.3)
            error, latents = denoising_step(
                self._networks, optimiser, self._batch(self._streams[:1]), step, pace, self._rng
            )
            self._advance(latents)
            yield error

    def _sharp_picture(self, frame: int, decoded: Tensor) -> Tensor:
        """Where something hides the scene, it is the plain picture enlarged."""
        video, time_s = self._filming.source(frame)
        size = 2 * PICTURE.rows, 2 * PICTURE.columns
        sharp = torch.from_numpy(next(video_frames(video, size, time_s))[1])
        hud = torch.from_numpy(self._filming.hidden(frame).repeat(2, 0).repeat(2, 1))[..., None]
        enlarged = functional.interpolate(from_cells(decoded).permute(0, 3, 1, 2), size, mode="bilinear")
        return torch.where(hud, (255 * enlarged[0].permute(1, 2, 0)).round().clamp(0, 255).byte(), sharp)

    @torch.no_grad()
    def samples(self, turns: Iterable[object]) -> list[Sample]:
        """For the decoders, one for each turn."""
        samples: list[Sample] = []
        for _ in turns:
            batch = self._batch(self._streams[:1])
            latents = to_bytes(self._networks.unet(batch.planes, batch.context))
            cells = (255 * batch.target[0]).round().clamp(0, 255).byte().permute(1, 2, 0)
            sharp = self._sharp_picture(self._streams[0].frames[0], batch.target[:1])
            samples.append(Sample(latents[0], batch.emphasis[0], cells, sharp))
            self._advance(latents)
        return samples
