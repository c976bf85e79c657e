"""The yardstick for the U-Net: the best that an MLP makes of one pixel's inputs, with no neighbours and no past.

It gets all that the U-Net gets for that pixel: its learned channels, its cell's marks, mirror and geometry, and the
view's conditions. It also gets the pixel's own kind, depth and place, which the U-Net does not.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ....system.fixed import Array
from ....worlds.parts.latents import CELL, CONDITIONS, no_memories
from ....worlds.tour.camera import HEIGHT, WIDTH
from ....worlds.tour.embedding import FIRST_MARK
from ....worlds.tour.raster import NUMBER_BITS
from ....worlds.tour.sampler import Moment, Sampler
from ....worlds.tour.scene.kinds import KINDS
from ....worlds.tour.surroundings import GEOMETRY_END
from ....worlds.tour.white_box import SAMPLE_ROWS, white_box
from ...training.optimiser import optimiser_of
from ..dataset import read_clip

_FEATURES = 3 + GEOMETRY_END - FIRST_MARK + CONDITIONS + 3
_PIXELS_A_VIEW, _BATCH, _WIDTH = 1500, 2048, 128


def pixel_inputs(sampler: Sampler, moment: Moment, seat: int) -> Array:
    """uint8 (pixels, features + 1). The last column is the kind."""
    planes, context = (array[0] for array in sampler.inputs(moment, [seat], no_memories(seat + 1)))
    box = white_box(moment.traffic, seat)
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    own = planes[..., :FIRST_MARK].reshape(HEIGHT // CELL, -1, CELL, 3 * CELL).swapaxes(1, 2).reshape(HEIGHT, WIDTH, 3)
    nearness = np.minimum(box.keys[::SAMPLE_ROWS] >> NUMBER_BITS + 7, 255)
    parts = (
        own,
        planes[..., FIRST_MARK:GEOMETRY_END].repeat(CELL, 0).repeat(CELL, 1),
        np.broadcast_to(context[0, 0, -CONDITIONS:], (HEIGHT, WIDTH, CONDITIONS)),
        np.stack([rows, columns, nearness, box.kinds()], 2).astype(np.uint8),
    )
    return np.concatenate(parts, 2).reshape(HEIGHT * WIDTH, -1)


class OnePixel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.kinds = nn.Embedding(KINDS, 16)
        self.hidden = nn.ModuleList(nn.Linear(size, _WIDTH) for size in (_FEATURES + 16, _WIDTH, _WIDTH))
        self.output = nn.Linear(_WIDTH, 6)
        nn.init.normal_(self.kinds.weight, std=0.3)
        nn.init.zeros_(self.output.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        """Colours from 0 to 1, by a gain and a glow as in the decoder."""
        features = inputs[:, :-1].float() / 128 - 1
        hidden = torch.cat([features, self.kinds(inputs[:, -1].long())], 1)
        for layer in self.hidden:
            hidden = layer(hidden).relu()
        gain, glow = self.output(hidden).chunk(2, 1)
        return (features[:, :3] + 1) / 2 * (1 + gain) + glow

    @torch.no_grad()
    def picture(self, sampler: Sampler, moment: Moment, seat: int) -> Array:
        colours = self(torch.from_numpy(pixel_inputs(sampler, moment, seat)))
        return (255 * colours).round().clamp(0, 255).reshape(HEIGHT, WIDTH, 3).numpy()


def _pixels(sampler: Sampler, paths: Iterable[Path], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    inputs = []
    colours = []
    for clip in map(read_clip, tqdm(paths, "pixels", mininterval=2)):
        for frame in (0, len(clip.frames) - 1):
            moment = Moment(clip.traffic(frame), clip.controls[frame], clip.sky(frame), 0, 0)
            view = int(rng.integers(len(clip.views)))
            chosen = rng.integers(HEIGHT * WIDTH, size=_PIXELS_A_VIEW)
            inputs.append(pixel_inputs(sampler, moment, int(clip.views[view]))[chosen])
            colours.append(clip.frames[frame, view].reshape(-1, 3)[chosen])
    return torch.from_numpy(np.concatenate(inputs)), torch.from_numpy(np.concatenate(colours))


def fit_one_pixel(sampler: Sampler, paths: Sequence[Path], steps: int) -> OnePixel:
    torch.manual_seed(0)
    inputs, colours = _pixels(sampler, paths, np.random.default_rng(0))
    model = OnePixel()
    matrices: list[Tensor] = [layer.get_parameter("weight") for layer in model.hidden]
    optimiser = optimiser_of(model, matrices, 0.01, 0.002)
    for step in tqdm(range(steps), "one pixel", mininterval=2):
        rows = torch.randint(len(inputs), (_BATCH,))
        (100 * nn.functional.mse_loss(model(inputs[rows]), colours[rows] / 255)).backward()
        optimiser.step(min((step + 1) / 50, 1 - step / steps), decay=0.02)
    return model
