"""What a log says of one car."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from ...system.fixed import Array, Floats

_HELD_OUT_SHARE = 0.08
_LEAST_HELD_OUT_S = 4.5


@dataclass(frozen=True, eq=False)
class Drive:
    """A stretch with no gap or jump. The drives of one race share a clock."""

    name: str
    race: str
    player: int
    times: Floats  # (n,) seconds, rising
    poses: Floats  # (n, 6): x, y, z in metres; yaw (unwrapped), pitch (nose up) and roll (left side up) in radians
    controls: Floats  # (n, 3): throttle and brake from 0 to 1, and steering from -1 (left) to 1
    has_controls: bool = True  # otherwise they are guessed from its motion, and cannot teach the handling

    def poses_at(self, times: Floats) -> Floats:
        """Outside the drive, the car stands at its nearer end."""
        return np.stack([np.interp(times, self.times, column) for column in self.poses.T], -1)

    def controls_at(self, times: Floats) -> Floats:
        """Those that were in force just before each time."""
        return self.controls[np.maximum(np.searchsorted(self.times, times - 1e-4) - 1, 0)]

    def part(self, kept: Array) -> "Drive":
        return replace(self, times=self.times[kept], poses=self.poses[kept], controls=self.controls[kept])


def held_out(drives: Sequence[Drive], races: Set[str] = frozenset()) -> tuple[list[Drive], list[Drive]]:
    """Those to learn from, and those for the scores: of these races, or else the end of each that is long enough."""
    if races:
        return [one for one in drives if one.race not in races], [one for one in drives if one.race in races]
    kept, ends = [], []
    for drive in drives:
        length_s = drive.times[-1] - drive.times[0]
        early = drive.times < drive.times[-1] - max(_HELD_OUT_SHARE * length_s, _LEAST_HELD_OUT_S)
        long_enough = length_s > 4 * _LEAST_HELD_OUT_S
        kept.append(drive.part(early) if long_enough else drive)
        ends += [drive.part(~early)] * bool(long_enough)
    return kept, ends
