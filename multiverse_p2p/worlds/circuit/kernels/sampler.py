"""sampler.py's noise, and its single step from pure noise, which is the one that is played."""

from collections.abc import Mapping

import numpy as np

from ....backends.network import Backend
from ....system.fixed import SEATS, Array, Bytes
from ..camera import FRAME_SHAPE, HEIGHT, WIDTH
from ..sampler import (
    ACTION_STARTS,
    CONDITION_CHANNELS,
    CONTEXT_TICKS,
    NOISE_WORDS,
    SAMPLER_CHANNELS,
    Sampler,
    noise_key,
    split_mix,
)
from .fixed import clamp, kernel, part

_HALF = 1 << 15
_SIGNED = "Array(i1, 3, 'C', readonly=True)"
_split_mix = part(split_mix)


@kernel("i1[:, :, ::1](u8, i1[::1])")
def _noise(key: np.uint64, normal: Array) -> Array:
    words, noise = np.empty(NOISE_WORDS, np.uint64), np.empty(8 * NOISE_WORDS, np.int8)
    for i in range(NOISE_WORDS):
        words[i] = _split_mix(key, np.uint64(i + 1))
    uniform = words.view(np.uint8)
    for i in range(len(noise)):
        noise[i] = normal[uniform[i]]
    return noise.reshape(FRAME_SHAPE)


@kernel(f"void(u1[:, :, ::1], {_SIGNED}, {_SIGNED}, i4[:, ::1], i4[:, ::1], i8)")
def _fill(planes: Bytes, controls: Array, noise: Array, actions: Array, sigmas: Array, gain: int) -> None:
    """The sampler's 16 channels of a pixel are two words: six of noise and ten of condition."""
    tail = np.zeros(SAMPLER_CHANNELS, np.uint8)
    for channel in range(CONDITION_CHANNELS):
        total = sigmas[0, channel] + 8
        for past, seat, control in np.ndindex(len(CONTEXT_TICKS), SEATS, 4):
            total += actions[controls[CONTEXT_TICKS[past], seat, control] + ACTION_STARTS[past, seat, control], channel]
        tail[FRAME_SHAPE[0] + channel] = clamp(total >> 4, -128, 127) + 128
    low, high = tail.view(np.int64)
    scaled, flat = np.full(HEIGHT * WIDTH, low), noise.reshape(FRAME_SHAPE[0], HEIGHT * WIDTH)
    for channel in range(FRAME_SHAPE[0]):
        for pixel in range(HEIGHT * WIDTH):
            level = np.int32(np.int32(flat[channel, pixel]) * np.int32(gain) + _HALF) >> 16
            scaled[pixel] |= (clamp(level, -128, 127) + 128) << 8 * channel
    words = planes.reshape(HEIGHT * WIDTH, -1).view(np.int64)
    last = words.shape[1] - 1
    for pixel in range(HEIGHT * WIDTH):
        words[pixel, last - 1], words[pixel, last] = scaled[pixel], high


@kernel(f"u1[:, :, ::1]({_SIGNED}, u1[:, :, ::1], i8, i8)")
def _denoised(noise: Array, output: Bytes, skip: int, gain: int) -> Bytes:
    frame, noisy, outputs = np.empty(noise.size, np.uint8), noise.ravel(), output.ravel()
    for i in range(len(frame)):
        total = np.int32(np.int32(noisy[i]) * np.int32(skip) + np.int32(outputs[i] - 128) * np.int32(gain) + _HALF)
        frame[i] = clamp(total >> 16, -128, 127) + 128
    return frame.reshape(FRAME_SHAPE)


class CompiledSampler(Sampler):
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        super().__init__(tensors)
        sigma, c_in, c_skip, c_out = self._levels[0]
        self._in, self._out = (self._actions, self._sigmas, sigma * c_in), (sigma * c_skip, c_out)

    def noise(self, seed: int, tick: int) -> Array:
        return _noise(noise_key(seed, tick), self._normal)

    def frame(
        self, backend: Backend, planes: Bytes, context: Bytes, controls: Array, noise: Array, steps: int = 1
    ) -> Bytes:
        if steps != 1:
            return super().frame(backend, planes, context, controls, noise, steps)
        _fill(planes, controls, noise, *self._in)
        return _denoised(noise, backend(planes, context), *self._out)
