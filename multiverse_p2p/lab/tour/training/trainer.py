"""Fitting the picture: the tables alone, then everything together, then the same with the engine's rounding."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....system.fixed import Array, Bytes
from ....worlds.tour.embedding import FIRST_MARK, LEARNED_CHANNELS, Embedding
from ....worlds.tour.sampler import LATENT_SHAPE, MEMORY_CHANNELS, NOISE_LEVEL, PAIR, PAST_TICKS
from ....worlds.tour.surroundings import GEOMETRY_END
from ...training.optimiser import Optimiser
from ...training.unet import straight_through
from .losses import emphasis, mean_square, roughness, weighted_mean_square
from .networks import BITS, Decoder, Encoder, Sharpener, denoiser, start_from_components, to_cells
from .recipe import TourRecipe
from .streams import Example, Streams
from .tables import PICTURE_RANGE, FloatTables

SIGMAS = (8.0, 2.0, 1.0, 0.5, 0.25)
_SIGMA_DATA = 0.25
_LOWER_NOISE_EVERY = 15  # steps; play takes one step from the top noise level, so the others do too
_TABLES_EVERY = 6  # steps; their gradient costs half as much as all the rest
_ROUGHNESS_WEIGHT = 0.003
_UNIT = 2**BITS
_TOP = 1 - 1 / _UNIT


def _c_in(sigma: float) -> float:
    """The best linear estimate of a clean latent from a noisy one: EDM's c_skip (Karras et al. 2022, table 1)."""
    return _SIGMA_DATA**2 / (sigma**2 + _SIGMA_DATA**2)


def noise_levels() -> Bytes:
    """What the network sees at the top noise level, for each byte of randomness."""
    deviation = NormalDist(128, _c_in(SIGMAS[0]) * SIGMAS[0] * _UNIT)
    return np.array([round(deviation.inv_cdf((byte + 0.5) / 256)) for byte in range(256)], np.uint8)


def from_bytes(data: Array) -> Tensor:
    """Channels last, as they are, to torch's order of axes."""
    return torch.from_numpy(data).permute(0, 3, 1, 2).float().sub_(128).div_(_UNIT)


def to_bytes(latents: Tensor) -> Bytes:
    return (latents.detach() * _UNIT + 128).round_().clamp_(0, 255).byte().permute(0, 2, 3, 1).contiguous().numpy()


def target_cells(examples: list[Example]) -> Tensor:
    return to_cells(torch.from_numpy(np.concatenate([example.frames for example in examples]))).float().div_(255)


def _shown(views: Tensor, examples: list[Example]) -> Tensor:
    """Without the blank views."""
    kept = [PAIR * pair + view for pair, example in enumerate(examples) for view in range(len(example.boxes))]
    return views if len(kept) == len(views) else views[kept].contiguous(memory_format=torch.channels_last)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tables = FloatTables()
        self.unet = denoiser()
        self.decoder = Decoder()
        self.encoder = Encoder()
        self.sharpener = Sharpener()
        for network in (self.unet, self.decoder, self.encoder, self.sharpener):
            network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class PictureTrainer:
    def __init__(self, recipe: TourRecipe) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe = recipe
        self.model = Model()
        self.table_step = 0
        self.step = 0
        self.polish_step = 0
        self.sharp_step = 0
        self._embedding: Embedding | None = None
        self._rng = np.random.default_rng(recipe.seed)
        self._noise = noise_levels()[self._rng.integers(256, size=4 * math.prod(LATENT_SHAPE))]

    def _learned_planes(self, examples: list[Example]) -> Tensor:
        """(views, rows, columns, LEARNED_CHANNELS), with blank views."""
        planes = []
        for example in examples:
            planes += self.model.tables(example.boxes, example.sky)
            planes += [torch.zeros_like(planes[0])] * (PAIR - len(example.boxes))
        return torch.stack(planes)

    def inputs(self, examples: list[Example], learn_tables: bool = False) -> tuple[Tensor, Tensor]:
        """At the top noise level. Unless the tables are to learn from them, they are the engine's own."""
        if learn_tables:
            self._embedding = None
        elif self._embedding is None:
            self._embedding = Embedding(self.model.tables.tensors())
        for example in examples:
            for box, planes in zip(example.boxes, example.planes, strict=False):
                start = self._rng.integers(3 * math.prod(LATENT_SHAPE))
                planes[..., GEOMETRY_END:] = self._noise[start : start + math.prod(LATENT_SHAPE)].reshape(LATENT_SHAPE)
                if self._embedding:
                    self._embedding(box, example.sky, planes)
        stacked = np.concatenate([example.planes for example in examples])
        context = from_bytes(np.concatenate([example.context for example in examples]))
        if not self.recipe.past:
            context[:, : len(PAST_TICKS) * MEMORY_CHANNELS] = 0
        if not learn_tables:
            return from_bytes(stacked), context
        learned = functional.hardtanh(self._learned_planes(examples), -1, _TOP).permute(0, 3, 1, 2)
        return torch.cat([learned, from_bytes(stacked[..., LEARNED_CHANNELS:])], 1), context

    def fit_tables(self, streams: Streams) -> Iterator[float]:
        """They learn the picture's own colours, which is far cheaper than going through the networks."""
        adam = torch.optim.Adam(self.model.tables.parameters(), betas=(0.9, 0.99), fused=True)
        while self.table_step < self.recipe.table_steps:
            examples = streams.take(1)
            streams.advance(np.zeros((1, PAIR, *LATENT_SHAPE), np.uint8))
            pixels = _shown(self._learned_planes(examples).permute(0, 3, 1, 2), examples)[:, :FIRST_MARK]
            loss = functional.mse_loss(pixels / PICTURE_RANGE, 2 * target_cells(examples) - 1)
            loss.backward()
            adam.param_groups[0]["lr"] = 0.02 * (1.05 - self.table_step / self.recipe.table_steps)
            adam.step()
            adam.zero_grad()
            if self.table_step + 1 == self.recipe.table_steps:
                self._start_networks(streams)
            self.table_step += 1
            yield loss.item()

    @torch.no_grad()
    def _start_networks(self, streams: Streams) -> None:
        planes = self._learned_planes(streams.take(self.recipe.streams))
        pixels = planes[..., :FIRST_MARK].reshape(-1, FIRST_MARK)
        start_from_components(self.model.unet, self.model.decoder, self.model.encoder, pixels)

    def _optimiser(self) -> Optimiser:
        model = self.model
        *hidden, output = model.unet.convs.values()
        convs: list[nn.Conv2d] = [
            *hidden,
            model.decoder.look,
            model.decoder.think,
            model.encoder.stem,
            model.encoder.look,
        ]
        biases: list[Tensor] = [conv.bias for conv in convs if conv.bias is not None]
        ends: list[Tensor] = [
            *output.parameters(),
            *model.decoder.base.parameters(),
            *model.encoder.output.parameters(),
        ]
        groups = [(biases, 0.002), (ends, 0.0003), (list[Tensor](model.tables.parameters()), 0.002)]
        return Optimiser([conv.weight for conv in convs], 0.006, groups)

    @torch.no_grad()
    def _follow_schedule(self, streams: Streams) -> None:
        """Starts to round activations, and puts layers on the grid, when each is due."""
        unet = self.model.unet
        done = (self.step + 1) / self.recipe.steps
        first, last = self.recipe.fixing
        due = min(max(math.ceil(len(unet.plans) * (done - first) / (last - first)), 0), len(unet.plans))
        unet.free_layers(due)  # a finished run may have been given more steps
        if done < self.recipe.rounding_from:
            unet.rounding.fill_(False)
            return
        if unet.rounding and due <= unet.fixed_layers:
            return
        inputs = self.inputs(streams.take(min(self.recipe.streams, 24)))
        if not unet.rounding:
            unet.balance_channels(*inputs)
            unet.start_rounding(*inputs)
        unet.fix_layers(due, *inputs)

    def _lower_noise(self, planes: Tensor, context: Tensor, clean: Tensor) -> Tensor:
        """Puts a noisy copy of the clean latents in place of the pure noise, and its level in the context."""
        level = int(self._rng.integers(1, len(SIGMAS)))
        noisy = _c_in(SIGMAS[level]) * (clean.detach() + SIGMAS[level] * torch.randn_like(clean))
        context[:, NOISE_LEVEL] = level / len(SIGMAS)
        return torch.cat([planes[:, :GEOMETRY_END], noisy.clamp(-1, _TOP)], 1)

    def _loss(self, examples: list[Example]) -> tuple[Tensor, Tensor, Tensor]:
        """What to minimise, the picture's mean square error, and the latents."""
        model = self.model
        target = target_cells(examples)
        planes, context = self.inputs(examples, learn_tables=not model.unet.rounding and self.step % _TABLES_EVERY == 1)
        clean = None
        if self.step % _LOWER_NOISE_EVERY == 0 and len(target) == len(planes):
            clean = model.encoder(target)
            planes = self._lower_noise(planes, context, clean)
        exact = model.unet(planes, context)
        with torch.no_grad():
            rounded = (exact * _UNIT).round_().clamp_(-_UNIT, _UNIT - 1).div_(_UNIT)
        error = model.decoder(_shown(straight_through(exact, rounded), examples)) - target
        loss = weighted_mean_square(error, emphasis(examples)) + _ROUGHNESS_WEIGHT * roughness(error, self._rng)
        loss = loss + 0.5 * functional.mse_loss(exact, exact.detach().clamp(-0.96, 0.96))
        if clean is not None:
            loss = loss + 0.1 * mean_square(exact - clean) + 0.3 * mean_square(model.decoder(clean) - target)
        return loss, mean_square(error.detach()), rounded

    def fit(self, streams: Streams) -> Iterator[float]:
        optimiser = self._optimiser()
        resumed_at = self.step
        while self.step < self.recipe.steps:
            self._follow_schedule(streams)
            loss, error, latents = self._loss(streams.take(self.recipe.batch))
            streams.advance(to_bytes(latents).reshape(-1, PAIR, *LATENT_SHAPE))
            (100 * loss).backward()
            nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
            left = 1 - self.step / self.recipe.steps
            optimiser.step(min((self.step - resumed_at + 1) / 100, 0.01 + left**1.3), decay=0.03)
            self.step += 1
            yield 4 * error.item()
