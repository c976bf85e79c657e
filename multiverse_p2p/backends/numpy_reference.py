"""The definition of the network's arithmetic. Every other back end is held to this one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..system.fixed import Array, Bytes
from .network import UPSAMPLED, Layer, Network, Shape, shuffle, split_input


def _convolve(layer: Layer, image: Array) -> Array:
    size, pad = layer.weight.shape[-1], layer.padding
    padded = np.pad(image, ((0, 0), (pad, pad), (pad, pad), (0, 0))).astype(np.float32)
    windows = sliding_window_view(padded, (size, size), (1, 2))[:, :: layer.stride, :: layer.stride]
    # Layer.check keeps every partial sum below 2^24, so float32 holds them exactly, in any order.
    sums = np.tensordot(windows.transpose(0, 1, 2, 4, 5, 3), layer.weight.transpose(2, 3, 1, 0).astype(np.float32), 3)
    shift = layer.shift.astype(np.int32)
    rounded = (sums.astype(np.int32) + layer.bias + (1 << shift - 1)) >> shift
    return np.clip(rounded, 0 if layer.relu else -128, 127).astype(np.int8)


def rearrange(mark: str, image: Array) -> Array:
    if mark == UPSAMPLED:
        return image.repeat(2, 1).repeat(2, 2)
    if not mark:
        return image
    split, order, result = shuffle(mark, Shape(*image.shape))
    return image.reshape(split).transpose(order).reshape(result)


class NumpyBackend:
    name = "numpy"

    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, *arrays: Array) -> Bytes:
        values = {}
        for port, array in zip(self._network.inputs, arrays, strict=True):
            signed = (array ^ 128).view(np.int8).reshape(port.batch_shape)
            values[port.name] = signed.transpose(0, 2, 3, 1) if port.channels_first else signed
        for layer in self._network.layers:
            inputs = [rearrange(mark, values[name]) for mark, name in map(split_input, layer.inputs)]
            output = values[layer.name] = _convolve(layer, np.concatenate(inputs, -1))
        if self._network.output_channels_first:
            output = output.transpose(0, 3, 1, 2)
        return np.ascontiguousarray(output).reshape(self._network.output.shape).view(np.uint8) ^ np.uint8(128)
