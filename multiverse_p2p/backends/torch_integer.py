"""The integer network in torch, on whichever device it has: CUDA, ROCm, MPS or the CPU."""

import contextlib
import threading
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from ..system.fixed import Array
from .network import SPREAD, STACKED, UNSTACKED, UPSAMPLED, Network, Port, split_input

_GPU_LOCK = threading.Lock()


def best_device() -> torch.device:
    """ROCm answers as CUDA."""
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


@contextlib.contextmanager
def turn_on(device: torch.device, allow_tf32: bool = False) -> Iterator[None]:
    """The match and the window take turns. MPS crashes under two threads, and cuDNN's flags are the whole process's."""
    if device.type == "cpu":
        yield
        return
    with _GPU_LOCK, torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=allow_tf32):
        yield


def rearrange(mark: str, image: Tensor) -> Tensor:
    """The views of a pair are neighbours in the batch."""
    batch, channels, rows, columns = image.shape
    if mark == UPSAMPLED:
        return functional.interpolate(image, scale_factor=2)
    if mark == SPREAD:
        blocks = image.permute(0, 2, 3, 1).reshape(batch, rows, columns, 2, -1).transpose(2, 3)
        return blocks.reshape(batch, 2 * rows, 2 * columns, -1).permute(0, 3, 1, 2)
    if mark == STACKED:
        return image.reshape(-1, 2 * channels, rows, columns).contiguous(memory_format=torch.channels_last)
    if mark == UNSTACKED:
        return image.reshape(-1, channels // 2, rows, columns).contiguous(memory_format=torch.channels_last)
    return image


class TorchBackend:
    name = "torch"

    def __init__(self, network: Network, device: torch.device, rounded: bool = True) -> None:
        """Without rounding it is an ordinary float network, which is only the yardstick for `bench`."""
        self._network, self.device, self._rounded = network, device, rounded
        self._tensors = []
        for layer in network.layers:
            weight, bias, shift = (torch.tensor(x).float() for x in (layer.weight, layer.bias, layer.shift))
            scale = torch.tensor([2.0 ** -int(bits) for bits in shift])
            if not rounded:
                weight, bias = weight * scale[:, None, None, None], bias * scale
            weight = weight.contiguous(memory_format=torch.channels_last)
            with turn_on(device):
                self._tensors.append([x.to(device) for x in (weight, bias, scale[:, None, None])])

    def _signed(self, port: Port, array: Array) -> Tensor:
        image = torch.tensor(array).to(self.device).reshape(port.batch_shape).float().sub_(128)
        if port.channels_first:
            return image.contiguous(memory_format=torch.channels_last)
        return image.permute(0, 3, 1, 2)

    def __call__(self, *inputs: Array) -> Array:
        with turn_on(self.device):
            return self._run(inputs)

    @torch.inference_mode()
    def _run(self, inputs: tuple[Array, ...]) -> Array:
        network = self._network
        values = {port.name: self._signed(port, array) for port, array in zip(network.inputs, inputs, strict=True)}
        for layer, (weight, bias, scale) in zip(network.layers, self._tensors, strict=True):
            parts = [rearrange(mark, values[name]) for mark, name in map(split_input, layer.inputs)]
            joined = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
            sums = functional.conv2d(joined, weight, bias, layer.stride, layer.padding)
            if self._rounded:  # the first rounding absorbs the small errors of a Winograd convolution
                sums.round_().mul_(scale).round_().clamp_(0 if layer.relu else -128, 127)
            elif layer.relu:
                sums.relu_()
            values[layer.name] = sums
        output = sums if network.output_channels_first else sums.permute(0, 2, 3, 1)
        return output.add_(128).byte().contiguous().reshape(network.output.shape).cpu().numpy()
