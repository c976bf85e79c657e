"""The definition of the network's arithmetic. Every other back end is held to this one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..system.fixed import Array, Bytes
from .network import UPSAMPLED, Layer, Network


def _convolve(layer: Layer, image: Array) -> Array:
    size, pad = layer.weight.shape[-1], layer.padding
    padded = np.pad(image, ((pad, pad), (pad, pad), (0, 0))).astype(np.float32)
    windows = sliding_window_view(padded, (size, size), (0, 1))[:: layer.stride, :: layer.stride]
    # Layer.check keeps every partial sum below 2^24, so float32 holds them exactly, in any order.
    sums = np.tensordot(windows.transpose(0, 1, 3, 4, 2), layer.weight.transpose(2, 3, 1, 0).astype(np.float32), 3)
    shift = layer.shift.astype(np.int32)
    rounded = (sums.astype(np.int32) + layer.bias + (1 << shift - 1)) >> shift
    return np.clip(rounded, 0 if layer.relu else -128, 127).astype(np.int8)


class NumpyBackend:
    name = "numpy"

    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, *arrays: Array) -> Bytes:
        values = {}
        for port, array in zip(self._network.inputs, arrays, strict=True):
            signed = (array ^ 128).view(np.int8)
            values[port.name] = signed.transpose(1, 2, 0) if port.channels_first else signed
        for layer in self._network.layers:
            inputs = [
                values[name[1:]].repeat(2, 0).repeat(2, 1) if name.startswith(UPSAMPLED) else values[name]
                for name in layer.inputs
            ]
            output = values[layer.name] = _convolve(layer, np.concatenate(inputs, -1))
        if self._network.output_channels_first:
            output = output.transpose(2, 0, 1)
        return np.ascontiguousarray(output).view(np.uint8) ^ np.uint8(128)
