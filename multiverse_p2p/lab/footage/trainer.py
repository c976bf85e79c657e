"""The training loop, on one process or on as many as torchrun starts."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from ...system.errors import MultiverseError, cause
from ...system.files import NPZ_ERRORS, read_npz_file, replacing
from ...worlds.circuit.camera import FRAME_SHAPE
from ..circuit.training.diffusion import PURE_NOISE_SHARE, SIGMAS, to_frames, to_picture
from ..circuit.training.presets import FramesRecipe
from ..circuit.training.rounding import follow_schedule
from .denoiser import FramesDenoiser
from .footage import Clip
from .streams import Stream, Streams

FORMAT_VERSION = 1
_CALIBRATION_EXAMPLES = 48
_CONTEXT_NOISE = 0.02


@contextmanager
def process_group() -> Iterator[torch.device]:
    """Joins torchrun's processes, if it started this one, and gives this one's device."""
    device = (
        torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if torch.cuda.is_available() else torch.device("cpu")
    )
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        distributed.init_process_group("nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo")
    try:
        yield device
    finally:
        if rank_and_size()[1] > 1:
            distributed.destroy_process_group()


def rank_and_size() -> tuple[int, int]:
    joined = distributed.is_available() and distributed.is_initialized()
    return (distributed.get_rank(), distributed.get_world_size()) if joined else (0, 1)


class FramesTrainer:
    def __init__(self, recipe: FramesRecipe) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.denoiser = recipe, FramesDenoiser(recipe.width)
        self.losses: list[float] = []  # each step's squared error

    @property
    def step(self) -> int:
        return len(self.losses)

    def _inputs(self, streams: list[Stream], rngs: list[np.random.Generator], device: torch.device) -> list[Tensor]:
        """The truth, and then the denoiser's arguments."""
        truths, contexts, actions = zip(*(stream.example() for stream in streams), strict=True)
        truth, context = to_picture(truths, device), to_picture(contexts, device)
        level = torch.tensor([rng.integers(1, len(SIGMAS)) * (rng.random() > PURE_NOISE_SHARE) for rng in rngs])
        noise = torch.from_numpy(np.stack([rng.standard_normal((2, *FRAME_SHAPE), np.float32) for rng in rngs])).to(
            device
        )
        grain = torch.tensor(
            [_CONTEXT_NOISE * rng.random() * (stream.age == 0) for stream, rng in zip(streams, rngs, strict=True)]
        )
        noisy = truth + noise[:, 0] * torch.tensor(SIGMAS)[level, None, None, None].to(device)
        context += (noise[:, 1] * grain[:, None, None, None].to(device)).repeat(
            1, context.shape[1] // FRAME_SHAPE[0], 1, 1
        )
        return [truth, noisy, context, torch.from_numpy(np.stack(actions)).to(device), level.to(device)]

    def fit(self, clips: list[Clip], device: torch.device) -> Iterator[float]:
        recipe, (rank, size) = self.recipe, rank_and_size()
        denoiser = self.denoiser.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # A layer that has been put on the grid gets no gradient.
        model = DistributedDataParallel(denoiser, find_unused_parameters=True) if size > 1 else denoiser
        optimiser, streams, first = denoiser.optimiser(), Streams(clips, recipe.streams), self.step

        def calibration() -> list[Tensor]:
            rng = np.random.default_rng((recipe.seed, self.step))
            fresh = [streams.fresh(rng) for _ in range(min(_CALIBRATION_EXAMPLES, 6 * recipe.batch))]
            return [denoiser.guide(len(fresh)), *self._inputs(fresh, [rng] * len(fresh), device)[1:]]

        while self.step < recipe.steps:
            if follow_schedule(denoiser, recipe, self.step, calibration) and size > 1:
                for tensor in denoiser.state_dict().values():  # unlike machines may have rounded differently
                    distributed.broadcast(shared := tensor.contiguous(), 0)
                    tensor.copy_(shared)
            done, places = self.step / recipe.steps, range(rank, recipe.batch, size)
            pages = max(count for share, count in recipe.pages if share <= done)
            rngs = [np.random.default_rng((recipe.seed, self.step, 1 + place)) for place in places]
            batch = [streams.at(self.step, place, pages, rng) for place, rng in zip(places, rngs, strict=True)]
            truth, *inputs = self._inputs(batch, rngs, device)
            denoised = model(*inputs)
            loss = (denoised - truth).square().mean()
            (loss * truth[0].numel()).backward()
            optimiser.step(min((self.step - first + 1) / 100, (1 - done) ** 1.5), decay=0.02)
            for stream, frame, from_noise in zip(batch, to_frames(denoised), inputs[-1] == 0, strict=True):
                if from_noise:  # at a lower level the truth shows through
                    stream.feed(frame.copy())
            loss = loss.detach()
            if size > 1:
                distributed.all_reduce(loss)
            self.losses.append(float(loss) / size)
            yield self.losses[-1]

    def arrays(self) -> dict[str, np.ndarray]:
        header = {"format_version": FORMAT_VERSION, "kind": "frames-only", "recipe": asdict(self.recipe)}
        weights = {f"denoiser.{name}": value.cpu().numpy() for name, value in self.denoiser.state_dict().items()}
        return {"header": np.array(json.dumps(header)), "losses": np.array(self.losses, np.float32), **weights}

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **self.arrays())

    @classmethod
    def of_arrays(cls, arrays: dict[str, np.ndarray]) -> "FramesTrainer":
        header = json.loads(str(arrays["header"]))
        if (header["format_version"], header.get("kind")) != (FORMAT_VERSION, "frames-only"):
            raise ValueError(f"it is not a frames-only run of format {FORMAT_VERSION}; a guided one needs its --preset")
        trainer = cls(FramesRecipe(**header["recipe"]))
        trainer.losses, names = arrays["losses"].tolist(), trainer.denoiser.state_dict()
        trainer.denoiser.load_state_dict({name: torch.tensor(arrays[f"denoiser.{name}"]) for name in names})
        return trainer

    @classmethod
    def load(cls, path: Path) -> "FramesTrainer":
        try:
            return cls.of_arrays(read_npz_file(path))
        except (*NPZ_ERRORS, KeyError, TypeError, RuntimeError) as error:
            raise MultiverseError(f"cannot read the checkpoint {path}: {cause(error)}") from error
