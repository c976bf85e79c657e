"""Reading `agent.pt` without running anything in it, and checking that it is a whole Multiverse model."""

import pickle
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from lockstep import plain

from ...system.errors import MultiverseError
from ...system.fixed import Array
from ...worlds.circuit.camera import FRAME_SHAPE
from ...worlds.imported.networks import FLOAT_DENOISER, FLOAT_UPSAMPLER, INPUT_SHAPES
from ...worlds.imported.networks.with_torch import TorchMultiverse

_PREFIXES = {FLOAT_DENOISER: "denoiser.inner_model.", FLOAT_UPSAMPLER: "upsampler.inner_model."}


class _DryRun(TorchMultiverse):
    """Runs on shapes alone, and notes each tensor that the design asks for."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        super().__init__(weights, torch.device("meta"))
        self.used = ["conv_in.weight"]

    def weight(self, name: str) -> Tensor:
        self.used.append(name)
        return super().weight(name)

    def conv(self, image: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        if weight.shape[1:] not in ((image.shape[1], 1, 1), (image.shape[1], 3, 3)) or bias.shape != weight.shape[:1]:
            raise ValueError("shape")  # torch does not check this without data
        return super().conv(image, weight, bias, stride)


def _load(path: Path) -> dict[str, Tensor]:
    try:
        with path.open("rb") as file:
            start = file.read(64)
        if start.startswith(b"version https://git-lfs"):
            raise MultiverseError(f"{path} is a Git LFS pointer, not the checkpoint; fetch the file itself")
        if not start.startswith((b"PK", b"\x80")):
            raise MultiverseError(f"{path} is not a torch checkpoint" if start else f"{path} is empty")
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(path, "cpu", weights_only=True, mmap=start.startswith(b"PK"))
    except FileNotFoundError:
        raise MultiverseError(f"there is no checkpoint at {path}") from None
    except (PermissionError, IsADirectoryError) as error:
        raise MultiverseError(f"cannot read {path}: {error.strerror}") from error
    except MultiverseError:
        raise
    except Exception as error:  # the unpickler lets every kind through
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise MultiverseError(f"{path} holds code as well as tensors, so it was not loaded") from error
        raise MultiverseError(f"{path} is cut short or damaged; download it again") from error
    if not isinstance(content, dict):
        raise MultiverseError(f"{path} is not a Multiverse checkpoint: it holds no named tensors")
    return {name: tensor for name, tensor in content.items() if isinstance(name, str) and isinstance(tensor, Tensor)}


def _check(path: Path, file: str, weights: dict[str, Array]) -> None:
    dry, prefix, shapes = _DryRun(weights), _PREFIXES[file], INPUT_SHAPES[file]
    try:
        if dry.unet(*(torch.empty(shape, device="meta") for shape in shapes)).shape != (FRAME_SHAPE[0], *shapes[0][1:]):
            raise ValueError("shape")
    except KeyError:
        raise MultiverseError(f"{path} lacks the tensor {prefix}{dry.used[-1]}") from None
    except (RuntimeError, ValueError, IndexError, AssertionError) as error:
        part = prefix + dry.used[-1].rsplit(".", 1)[0]
        raise MultiverseError(f"{path} has a tensor of the wrong shape at or just before {part}") from error
    if unused := sorted(set(weights) - set(dry.used)):
        raise MultiverseError(
            f"{path} has the tensor {prefix}{plain(unused[0])}, which Multiverse's design has no place for"
        )


def read_checkpoint(path: Path) -> dict[str, dict[str, Array]]:
    """The tensors for each of a world's weight files. A checkpoint may do without an upsampler."""
    tensors, networks = _load(path), {}
    for file, prefix in _PREFIXES.items():
        weights = {}
        for name, tensor in tensors.items():
            if name.startswith(prefix):
                if not (tensor.is_floating_point() and tensor.layout == torch.strided and tensor.isfinite().all()):
                    raise MultiverseError(f"{path} has values that are not finite floats in {plain(name)}")
                weights[name.removeprefix(prefix)] = tensor.detach().float().contiguous().numpy()
        if weights:
            _check(path, file, weights)
            networks[file] = weights
    if FLOAT_DENOISER not in networks:
        raise MultiverseError(f"{path} is not a Multiverse checkpoint: it has no {_PREFIXES[FLOAT_DENOISER]}* tensors")
    return networks
