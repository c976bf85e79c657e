"""The denoiser's inputs and the EDM sampler (Karras et al. 2022), in integers.

Pictures are in pixel levels about 128, and noise in 1/32 of a standard deviation. Each noise level
has a stored row of (sigma in quarters, c_in, c_skip, c_out), the last three times 2^16.
"""

from collections.abc import Mapping

import numpy as np
import xxhash

from ...backends.network import Backend
from ...system.fixed import SEATS, Array, Bytes, clamp
from .camera import FRAME_SHAPE, HEIGHT, WIDTH

PLANES, CONTEXT = "planes", "context"  # the network's inputs
HISTORY = 20
CONTEXT_TICKS = (0, 4, 8, 12, 16, 17, 18, 19)  # oldest first
GUIDE_CHANNELS = 48  # two seats, six layers, four features
CONDITION_CHANNELS = 10
SAMPLER_CHANNELS = FRAME_SHAPE[0] + CONDITION_CHANNELS  # the planes end with these
PLANE_CHANNELS = GUIDE_CHANNELS + SAMPLER_CHANNELS
ACTION_LEVELS = 35  # one-hot throttle (11), brake (11), steering (11) and respawn (2)
_NOISY = slice(-SAMPLER_CHANNELS, -CONDITION_CHANNELS)
_CONTEXT_ROWS = np.array(CONTEXT_TICKS)
ACTION_STARTS = np.arange(len(CONTEXT_TICKS) * SEATS).reshape(-1, SEATS, 1) * ACTION_LEVELS + (0, 11, 27, 33)
_HALF = 1 << 15
NOISE_WORDS = FRAME_SHAPE[0] * HEIGHT * WIDTH // 8


def noise_key(seed: int, tick: int) -> np.uint64:
    return np.uint64(xxhash.xxh3_64_intdigest(b"%d %d" % (seed, tick)))


def split_mix(key: np.uint64, counts: Array) -> Array:
    """Those outputs of SplitMix64 (Steele et al. 2014) when it is seeded with the key."""
    word = counts * np.uint64(0x9E37_79B9_7F4A_7C15) + key
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58_476D_1CE4_E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D0_49BB_1331_11EB)
    return word ^ word >> np.uint64(31)


def action_indices(controls: Array) -> Array:
    """Where the joint action vectors have their ones, from (..., HISTORY, seats, 4) controls."""
    indices: Array = controls.take(_CONTEXT_ROWS, -3) + ACTION_STARTS
    return indices.reshape(*controls.shape[:-3], -1)


class Sampler:
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        self._normal = tensors["sampler.normal"]
        self._levels: list[list[int]] = tensors["sampler.levels"].tolist()
        self._actions, self._sigmas = tensors["condition.actions"], tensors["condition.sigmas"]

    def noise(self, seed: int, tick: int) -> Array:
        """Written out here, since NumPy's random streams may change between versions."""
        words = split_mix(noise_key(seed, tick), np.arange(1, NOISE_WORDS + 1, dtype=np.uint64))
        return self._normal.take(words.astype("<u8").view(np.uint8)).reshape(FRAME_SHAPE)

    def frame(
        self, backend: Backend, planes: Bytes, context: Bytes, controls: Array, noise: Array, steps: int = 1
    ) -> Bytes:
        """Euler steps from pure noise. `planes` arrives with the guide in it; its other channels are ours."""
        actions = self._actions.take(action_indices(controls), 0).sum(0)
        schedule = [len(self._levels) * step // steps for step in range(steps)]
        noisy = noise * np.int32(self._levels[0][0])
        for step, level in enumerate(schedule):
            sigma, c_in, c_skip, c_out = self._levels[level]
            condition = clamp((actions + self._sigmas[level] + 8) >> 4, -128, 127) + 128
            planes[..., _NOISY.stop :].view(f"V{CONDITION_CHANNELS}")[...] = np.void(
                condition.astype(np.uint8).tobytes()
            )
            scaled = (clamp((noisy * c_in + _HALF) >> 16, -128, 127) + 128).astype(np.uint8)
            for channel, plane in enumerate(scaled, _NOISY.start):
                planes[..., channel] = plane
            output = backend(planes, context) * np.int32(c_out)
            denoised = clamp((noisy * c_skip + output + (_HALF - 128 * c_out)) >> 16, -128, 127)
            if step + 1 < steps:
                noisy = denoised + (noisy - denoised) * self._levels[schedule[step + 1]][0] // sigma
        frame: Bytes = (denoised + 128).astype(np.uint8)
        return frame
