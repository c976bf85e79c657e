"""What a run shows of itself: its loss curve, and rollouts beside the footage that they should follow."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ...system.files import replacing
from ...system.fixed import TICK_RATE, Array, Bytes
from ...worlds.circuit.camera import HEIGHT, WIDTH
from ...worlds.circuit.sampler import CONTEXT_TICKS, HISTORY
from .footage import Clip, read

Predict = Callable[[Bytes, Array, int], Bytes]  # the next frame, from the context, the controls' history and the tick
_TICKS = (1, 4, 8, 15, 30, 60, 120, 300)
_CLIPS, _SHOWN, _ZOOM, _LABEL = 24, 3, 2, 14


def _save(picture: Image.Image, path: Path) -> None:
    with replacing(path) as file:
        picture.save(file, "PNG")


def draw_losses(losses: Sequence[float], path: Path) -> None:
    groups = np.array_split(np.array(losses), min(len(losses), 200))
    decibels = [10 * math.log10(4 / max(group.mean(), 1e-9)) for group in groups]
    low, high = math.floor(min(decibels)), math.floor(max(decibels)) + 1
    picture = Image.new("RGB", (720, 400), "white")
    draw = ImageDraw.Draw(picture)

    def y(value: float) -> float:
        return 360 - 320 * (value - low) / (high - low)

    for value in range(low, high + 1, 1 + (high - low) // 10):
        draw.line((60, y(value), 700, y(value)), "#ddd")
        draw.text((14, y(value) - 6), f"{value} dB", "black")
    draw.line([(60 + 640 * (i + 0.5) / len(decibels), y(value)) for i, value in enumerate(decibels)], "#1c70ff", 2)
    draw.text((60, 12), "Training loss as PSNR. It falls each time that the rollouts get longer.", "black")
    draw.text((60, 372), "step 0", "black")
    draw.text((700, 372), f"step {len(losses)}", "black", anchor="ra")
    _save(picture, path)


def _rollout(predict: Predict, clip: Clip, ticks: list[int]) -> Array:
    """(tick, 3) frames: the footage's, the model's, and the last one that the model was given."""
    history, shots = list(read(clip, 0, HISTORY)), []
    given = history[-1]
    for tick in range(1, ticks[-1] + 1):
        context = np.concatenate([history[i] for i in CONTEXT_TICKS])
        history = [*history[1:], predict(context, clip.controls[tick : tick + HISTORY], tick)]
        if tick in ticks:
            shots.append([read(clip, HISTORY - 1 + tick, HISTORY + tick)[0], history[-1], given])
    return np.array(shots)


def draw_rollouts(predict: Predict, clips: list[Clip], path: Path, most: int = _CLIPS) -> dict[str, dict[str, float]]:
    """Returns the PSNR at each horizon, beside that of two guesses that need no model."""
    clips = sorted(clips, key=lambda clip: -len(clip.controls))[:most]
    ticks = [tick for tick in _TICKS if tick + HISTORY <= len(clips[len(clips) // 2].controls)]
    shots = np.array([_rollout(predict, clip, ticks) for clip in clips if ticks[-1] + HISTORY <= len(clip.controls)])
    sheet = shots[:_SHOWN, :, :2, :3].transpose(0, 2, 4, 1, 5, 3).reshape(-1, len(ticks) * WIDTH, 3)
    picture = Image.new("RGB", (sheet.shape[1] * _ZOOM + 60, sheet.shape[0] * _ZOOM + _LABEL), "white")
    picture.paste(Image.fromarray(sheet.repeat(_ZOOM, 0).repeat(_ZOOM, 1)), (60, _LABEL))
    draw = ImageDraw.Draw(picture)
    for column, tick in enumerate(ticks):
        draw.text((62 + column * WIDTH * _ZOOM, 1), f"{tick / TICK_RATE:.2f} s", "black")
    for row in range(len(sheet) // HEIGHT):
        draw.text((4, _LABEL + (row + 0.45) * HEIGHT * _ZOOM), ("footage", "model")[row % 2], "black")
    _save(picture, path)

    truth = shots[:, :, 0].astype(np.float32)
    guesses = {"model": shots[:, :, 1], "frozen": shots[:, :, 2], "mean frame": truth.mean((0, 1))}
    errors = {name: np.square(guess - truth).mean((0, 2, 3, 4)) for name, guess in guesses.items()}
    return {
        f"after {tick / TICK_RATE:.2f} s": {
            name: 10 * math.log10(255**2 / max(error[i], 1e-9)) for name, error in errors.items()
        }
        for i, tick in enumerate(ticks)
    }
