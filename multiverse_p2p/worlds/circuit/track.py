"""The track's fixed geometry: gates along the centre line, and the panels that carry scenery."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...system.fixed import ONE, Array, Floats, Ints, cos_sin


@dataclass(frozen=True)
class Track:
    gates: Ints  # (n, 3): x, y and heading, evenly spaced; gate 0 is the start line
    panels: Ints  # (n, 7): x0, y0, x1, y1, u0, u1 in 1/256 m, and the layer
    size_m: tuple[int, int]

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Array]) -> "Track":
        width, height = tensors["track.size_m"].tolist()
        return cls(tensors["track.gates"].astype(np.int64), tensors["track.panels"].astype(np.int64), (width, height))

    def tensors(self) -> dict[str, Array]:
        parts = {"track.gates": self.gates, "track.panels": self.panels, "track.size_m": np.array(self.size_m)}
        return {name: part.astype(np.int32) for name, part in parts.items()}

    @property
    def centre_line(self) -> Floats:
        """In metres, for the bot and for maps."""
        return self.gates[:, :2] / ONE

    @cached_property
    def spacing_m(self) -> float:
        return float(np.hypot(*np.diff(self.centre_line, axis=0).T).mean())

    @cached_property
    def _lines(self) -> list[list[int]]:
        lines: list[list[int]] = np.column_stack([self.gates[:, :2], *cos_sin(self.gates[:, 2])]).tolist()
        return lines

    def past(self, gate: int, x: int, y: int) -> int:
        """How far a point is beyond a gate, in 1 / ONE m. Gates count on from lap to lap."""
        gate_x, gate_y, cos, sin = self._lines[gate % len(self._lines)]
        return ((x - gate_x) * cos + (y - gate_y) * sin) >> 16

    def last_gate(self, gate: int, x: int, y: int) -> int:
        """The last gate that a car has passed, given the one a tick ago. Going backwards counts down."""
        for _ in range(8):
            if self.past(gate + 1, x, y) >= 0:
                gate += 1
            elif self.past(gate, x, y) < 0:
                gate -= 1
            else:
                break
        return gate
