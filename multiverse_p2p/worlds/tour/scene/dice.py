"""Random whole numbers that never change: SplitMix64 (Steele et al. 2014)."""

import numpy as np

from ....system.fixed import Ints


class Dice:
    def __init__(self, seed: int) -> None:
        self._thrown = seed << 32

    def roll(self, low: int, high: int, count: int) -> Ints:
        """From `low` up to, but not including, `high`."""
        word = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(self._thrown)) * np.uint64(0x9E37_79B9_7F4A_7C15)
        word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58_476D_1CE4_E5B9)
        word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D0_49BB_1331_11EB)
        self._thrown += count
        return low + (word >> np.uint64(33)).astype(np.int64) % (high - low)

    def one(self, low: int, high: int) -> int:
        return int(self.roll(low, high, 1)[0])
