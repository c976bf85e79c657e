"""What a log says of one car."""

from dataclasses import dataclass

import numpy as np

from ...system.fixed import Floats


@dataclass(frozen=True, eq=False)
class Drive:
    """A stretch with no gap or jump. The drives of one race share a clock."""

    name: str
    race: str
    player: int
    times: Floats  # (n,) seconds, rising
    poses: Floats  # (n, 6): x, y, z in metres; yaw (unwrapped), pitch (nose up) and roll (left side up) in radians
    controls: Floats  # (n, 3): throttle and brake from 0 to 1, and steering from -1 (left) to 1

    def poses_at(self, times: Floats) -> Floats:
        """Outside the drive, the car stands at its nearer end."""
        return np.stack([np.interp(times, self.times, column) for column in self.poses.T], -1)

    def controls_at(self, times: Floats) -> Floats:
        """Those that were in force just before each time."""
        return self.controls[np.maximum(np.searchsorted(self.times, times - 1e-4) - 1, 0)]
