"""The U-Nets' layers."""

from typing import NamedTuple

from ....worlds.circuit.camera import FRAME_SHAPE
from ....worlds.circuit.sampler import CONTEXT, PLANES


class Plan(NamedTuple):
    name: str
    inputs: tuple[str, ...]
    channels: int
    kernel: int = 1
    stride: int = 1


def guided_layout(width: int) -> list[Plan]:
    """Much of the work is at full resolution, where the guide's layers are sorted out pixel by pixel."""
    return [
        Plan("pixel1", (PLANES,), 2 * width),
        Plan("pixel2", ("pixel1",), 2 * width),
        Plan("past", (CONTEXT,), width // 2, 2, 2),
        Plan("down1", ("pixel2",), width, 2, 2),
        Plan("half", ("down1", "past"), width, 3),
        Plan("down2", ("half",), 2 * width, 2, 2),
        Plan("quarter", ("down2",), 2 * width, 3),
        Plan("down3", ("quarter",), 3 * width, 2, 2),
        Plan("eighth", ("down3",), 2 * width, 3),
        Plan("up2", ("quarter", "^eighth"), width),
        Plan("up1", ("half", "^up2"), width, 3),
        Plan("mix1", ("pixel2", "^up1"), 2 * width),
        Plan("mix2", ("mix1",), width),
        Plan("output", ("mix2",), FRAME_SHAPE[0], 3),
    ]


def frames_layout(width: int) -> list[Plan]:
    """With no map to look in, the work is in moving the past frames, so the context runs all the way to the output."""
    return [
        Plan("pixel", (CONTEXT,), width),
        Plan("past", (CONTEXT,), 2 * width, 2, 2),
        Plan("condition", (PLANES,), width, 2, 2),
        Plan("half", ("past", "condition"), 2 * width, 3),
        Plan("down2", ("half",), 3 * width, 2, 2),
        Plan("quarter", ("down2",), 3 * width, 3),
        Plan("down3", ("quarter",), 4 * width, 2, 2),
        Plan("eighth", ("down3",), 4 * width, 3),
        Plan("up2", ("quarter", "^eighth"), 2 * width, 3),
        Plan("up1", ("half", "^up2"), width, 3),
        Plan("mix1", ("pixel", "^up1", PLANES), width),
        Plan("mix2", ("mix1",), width, 3),
        Plan("output", ("mix2", CONTEXT), FRAME_SHAPE[0]),
    ]
