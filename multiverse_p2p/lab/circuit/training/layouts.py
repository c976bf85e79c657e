"""The U-Nets' layers."""

from ....worlds.circuit.camera import FRAME_SHAPE
from ....worlds.circuit.sampler import CONTEXT, PLANES
from ...training.unet import LayerShape

PLANE_BITS, CONTEXT_BITS, OUTPUT_BITS = 6, 7, 6  # an activation's integer is its value times 2^bits


def guided_layout(width: int) -> list[LayerShape]:
    """Much of the work is at full resolution, where the guide's layers are sorted out pixel by pixel."""
    return [
        LayerShape("pixel1", (PLANES,), 2 * width),
        LayerShape("pixel2", ("pixel1",), 2 * width),
        LayerShape("past", (CONTEXT,), width // 2, 2, 2),
        LayerShape("down1", ("pixel2",), width, 2, 2),
        LayerShape("half", ("down1", "past"), width, 3),
        LayerShape("down2", ("half",), 2 * width, 2, 2),
        LayerShape("quarter", ("down2",), 2 * width, 3),
        LayerShape("down3", ("quarter",), 3 * width, 2, 2),
        LayerShape("eighth", ("down3",), 2 * width, 3),
        LayerShape("up2", ("quarter", "^eighth"), width),
        LayerShape("up1", ("half", "^up2"), width, 3),
        LayerShape("mix1", ("pixel2", "^up1"), 2 * width),
        LayerShape("mix2", ("mix1",), width),
        LayerShape("output", ("mix2",), FRAME_SHAPE[0], 3),
    ]


def frames_layout(width: int) -> list[LayerShape]:
    """With no map to look in, the work is in moving the past frames, so the context runs all the way to the output."""
    return [
        LayerShape("pixel", (CONTEXT,), width),
        LayerShape("past", (CONTEXT,), 2 * width, 2, 2),
        LayerShape("condition", (PLANES,), width, 2, 2),
        LayerShape("half", ("past", "condition"), 2 * width, 3),
        LayerShape("down2", ("half",), 3 * width, 2, 2),
        LayerShape("quarter", ("down2",), 3 * width, 3),
        LayerShape("down3", ("quarter",), 4 * width, 2, 2),
        LayerShape("eighth", ("down3",), 4 * width, 3),
        LayerShape("up2", ("quarter", "^eighth"), 2 * width, 3),
        LayerShape("up1", ("half", "^up2"), width, 3),
        LayerShape("mix1", ("pixel", "^up1", PLANES), width),
        LayerShape("mix2", ("mix1",), width, 3),
        LayerShape("output", ("mix2", CONTEXT), FRAME_SHAPE[0]),
    ]
