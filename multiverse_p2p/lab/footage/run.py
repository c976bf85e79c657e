"""A frames-only world's whole training run. Of several processes, only the first writes anything."""

from collections import deque
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import distributed

from ...backends.onnx_runtime import OnnxBackend
from ...system.errors import MultiverseError
from ...system.fixed import Array, Bytes
from ...worlds.bundle import Bundle, save_bundle
from ...worlds.circuit.camera import FRAME_SHAPE
from ...worlds.circuit.sampler import HISTORY, action_indices
from ...worlds.footage.world import FramesWorld
from ...worlds.loading import program_of
from ...worlds.registry import FRAMES_ONLY
from ..circuit.training.diffusion import SIGMAS, to_frames, to_picture
from ..circuit.training.export import integer_bundle
from ..training.progress import follow
from .denoiser import FramesDenoiser
from .footage import Clip, open_footage, read
from .samples import Predict, draw_losses, draw_rollouts
from .trainer import FramesTrainer, rank_and_size

_START_STATES = 4


class Trained(NamedTuple):
    bundle: Bundle
    scores: dict[str, dict[str, float]]  # of how long it follows footage
    held_out: bool  # or else that footage is the lone clip that it trained on


def _float_model(denoiser: FramesDenoiser, device: torch.device) -> Predict:
    @torch.no_grad()
    def predict(context: Bytes, controls: Array, tick: int) -> Bytes:
        noisy = torch.from_numpy(np.random.default_rng(tick).standard_normal((1, *FRAME_SHAPE), np.float32)) * SIGMAS[0]
        actions, level = torch.from_numpy(action_indices(controls))[None], torch.zeros(1, dtype=torch.long)
        inputs = noisy, to_picture([context]), actions, level
        return to_frames(denoiser(*(x.to(device) for x in inputs)))[0]

    return predict


def _integer_model(bundle: Bundle) -> Predict:
    world = FramesWorld(bundle, OnnxBackend(program_of(bundle).onnx("cpu")))

    def predict(context: Bytes, controls: Array, tick: int) -> Bytes:
        return world.sampler.frame(world.backend, world.planes(), context, controls, world.sampler.noise(0, tick))

    return predict


def _bundle(trainer: FramesTrainer, clips: list[Clip]) -> Bundle:
    starts = clips[:: max(1, len(clips) // _START_STATES)][:_START_STATES]
    tensors = {
        "start.frames": np.stack([read(clip, 0, HISTORY) for clip in starts]),
        "start.controls": np.stack([clip.controls[:HISTORY] for clip in starts]).astype(np.int8),
    }
    bundle = integer_bundle(trainer.denoiser.cpu(), tensors, FRAMES_ONLY)
    return replace(bundle, signature=FramesWorld(bundle, program_of(bundle).numpy()).signature())


def train_frames(
    trainer: FramesTrainer, data: Path, checkpoint: Path, out: Path, device: torch.device, save_every_s: float
) -> Trained | None:
    """Only the first process gets the result."""
    rank, size = rank_and_size()
    if trainer.recipe.batch % size:
        raise MultiverseError(f"a batch of {trainer.recipe.batch} cannot be shared by {size} processes; give --batch")
    clips, held_out = open_footage(data, quiet=rank > 0)
    if size > 1:  # other machines have no checkpoint, and go on from the first one's
        distributed.broadcast_object_list(shared := [trainer.arrays()], 0)
        trainer = FramesTrainer.of_arrays(shared[0])

    def save() -> None:
        trainer.save(checkpoint)
        if trainer.losses:
            draw_losses(trainer.losses, checkpoint.with_name("loss.png"))
            draw_rollouts(
                _float_model(trainer.denoiser, device), held_out, checkpoint.with_name("rollouts.png"), most=3
            )

    if rank:
        deque(trainer.fit(clips, device), 0)
        return None
    follow(trainer.fit(clips, device), "denoiser", trainer.step, trainer.recipe.steps, save, save_every_s)
    bundle = _bundle(trainer, clips)
    save_bundle(replace(bundle, licence="Trained on your own footage, whose terms apply."), out, asdict(trainer.recipe))
    scores = draw_rollouts(_integer_model(bundle), held_out, checkpoint.with_name("rollouts.png"))
    return Trained(bundle, scores, held_out=held_out[0] is not clips[0])
