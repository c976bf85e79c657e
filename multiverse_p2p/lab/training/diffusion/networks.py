"""The denoiser's layers, the decoders, and the encoder that only training needs. Pictures run from 0 to 1."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ....backends.network import Port
from ....system.files import read_npz_file
from ....system.fixed import Array, Bytes
from ....worlds.bundle import Bundle
from ....worlds.parts.decoder import DECODER
from ....worlds.parts.decoding.graph import GAIN, GLOW, bilinear_weights
from ....worlds.parts.latents import CELL, CELL_COLOURS, CONTEXT, LATENT_CHANNELS
from ..unet import Input, LayerShape, UNet

PICTURE_RANGE = 0.85  # a picture's own colours go into the denoiser as minus this to this
BITS = 7  # of the denoiser's inputs and output
UNIT = 2**BITS
# A latent starts out with these as a cell's gain and glow, and the rest as its pixels' main components.
LIGHT_CHANNELS = 6
_LAYERS = [
    LayerShape("stem", ("planes",), 48),
    LayerShape("past", (CONTEXT.name,), 32),
    LayerShape("down1", ("stem",), 32, 2, 2),
    LayerShape("join", ("down1", "past"), 32),
    LayerShape("half", ("join",), 32, 3),
    LayerShape("down2", ("half",), 48, 2, 2),
    LayerShape("quarter", ("down2",), 48, 3),
    LayerShape("down3", ("quarter",), 48, 2, 2),
    LayerShape("trunk1", (">down3",), 96, 3),
    LayerShape("trunk2", ("trunk1",), 96, 3),
    LayerShape("rise3", ("<trunk2",), 128),
    LayerShape("up2", ("quarter", "*rise3"), 48, 3),
    LayerShape("rise2", ("up2",), 96),
    LayerShape("merge1", ("half", "past", "*rise2"), 48),
    LayerShape("up1", ("merge1",), 32, 3),
    LayerShape("rise1", ("up1",), 96),
    LayerShape("mix", ("stem", "*rise1"), 48),
    LayerShape("blend", ("mix",), 32),
    LayerShape("output", ("planes", "blend"), LATENT_CHANNELS),
]


def denoiser(planes: Port) -> UNet:
    inputs = [Input(port.name, port.channels, BITS) for port in (planes, CONTEXT)]
    return UNet(_LAYERS, inputs, BITS)


def from_bytes(data: Array) -> Tensor:
    """Channels last, as they are, to torch's order of axes."""
    return torch.from_numpy(data).permute(0, 3, 1, 2).float().sub_(128).div_(UNIT)


def to_bytes(latents: Tensor) -> Bytes:
    return (latents.detach() * UNIT + 128).round_().clamp_(0, 255).byte().permute(0, 2, 3, 1).contiguous().numpy()


def to_cells(pictures: Tensor) -> Tensor:
    """From (views, rows, columns, 3) to each cell's pixels, row by row, as channels."""
    views, rows, columns, _ = pictures.shape
    cells = pictures.reshape(views, rows // CELL, CELL, columns // CELL, 3 * CELL).transpose(2, 3)
    return cells.reshape(views, rows // CELL, columns // CELL, -1).permute(0, 3, 1, 2)


def from_cells(cells: Tensor) -> Tensor:
    views, _, rows, columns = cells.shape
    lines = cells.permute(0, 2, 3, 1).reshape(views, rows, columns, CELL, 3 * CELL).transpose(2, 3)
    return lines.reshape(views, CELL * rows, CELL * columns, 3)


def _with_margin(image: Tensor) -> Tensor:
    return functional.pad(image.contiguous(memory_format=torch.channels_last), (1, 1, 1, 1), "replicate")


class Decoder(nn.Module):
    """Each pixel is a base colour times a smooth gain, plus a smooth glow. worlds/parts/decoder.py runs it in play."""

    enlarge: Tensor

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.look = nn.Conv2d(LATENT_CHANNELS, width, 3)
        self.think = nn.Conv2d(width, width, 1)
        self.base = nn.Conv2d(LATENT_CHANNELS + width, CELL_COLOURS, 1)
        self.register_buffer("enlarge", torch.from_numpy(bilinear_weights()), persistent=False)
        for conv in (self.look, self.think):
            nn.init.kaiming_normal_(conv.weight)

    def forward(self, latents: Tensor) -> Tensor:
        """Gives cells, as `to_cells` does."""
        hidden = self.think(self.look(_with_margin(latents)).relu_()).relu_()
        base = self.base(torch.cat([latents, hidden], 1))
        gain, glow = map(_with_margin, latents[:, :LIGHT_CHANNELS].chunk(2, 1))
        gain = functional.conv2d(gain, GAIN * self.enlarge, torch.ones(CELL_COLOURS))
        return torch.addcmul(functional.conv2d(glow, GLOW * self.enlarge), base, gain)


class Encoder(nn.Module):
    """From a picture's cells to its clean latent, for the examples that start from less than pure noise."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.stem = nn.Conv2d(CELL_COLOURS, width, 1)
        self.look = nn.Conv2d(width, width, 3, padding=1)
        self.output = nn.Conv2d(CELL_COLOURS + width, LATENT_CHANNELS, 1)

    def forward(self, cells: Tensor) -> Tensor:
        centred = (2 * cells - 1) * PICTURE_RANGE
        hidden = self.look(self.stem(centred).relu_()).relu_()
        return self.output(torch.cat([centred, hidden], 1))


class Sharpener(nn.Module):
    """The sharp decoder's second stage, from the decoder's picture to one twice its size. It works on 2 x 2 pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.look = nn.Conv2d(3, 48, 6, 2)
        self.think = nn.Conv2d(48, 32, 1)
        self.output = nn.Conv2d(32, CELL_COLOURS, 1)
        self.linear = nn.Conv2d(3, CELL_COLOURS, 4, 2)
        with torch.no_grad():  # it starts as a bilinear enlargement
            taps = (1 - ((torch.arange(4)[:, None] + 0.5) / 2 - (torch.arange(4) - 0.5)).abs()).clamp(min=0)
            self.linear.weight.copy_(torch.einsum("yr,xc,oi->yxoirc", taps, taps, torch.eye(3)).flatten(0, 2))
            self.linear.get_parameter("bias").fill_(0.5)
            for parameter in self.output.parameters():
                parameter.zero_()

    def forward(self, padded: Tensor) -> Tensor:
        """From (views, 3, rows, columns), with a margin of two pixels, to the sharp picture's cells."""
        centred = padded - 0.5
        hidden = self.think(self.look(centred).relu_()).relu_()
        return self.output(hidden) + self.linear(centred[..., 1:-1, 1:-1])


class Networks(nn.Module):
    def __init__(self, planes: Port) -> None:
        super().__init__()
        self.unet = denoiser(planes)
        self.decoder = Decoder()
        self.encoder = Encoder()
        self.sharpener = Sharpener()
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


@torch.no_grad()
def networks_of(bundle: Bundle, planes: Port) -> Networks:
    """In floats again, to train on from. A world has no encoder, so that starts as the denoiser's shortest path."""
    networks = Networks(planes)
    weights = {name: torch.from_numpy(value) for name, value in read_npz_file(bundle.checked_path(DECODER)).items()}
    for number, layer in enumerate(bundle.layers()):
        scales = torch.exp2(-torch.tensor(layer.shift).float())
        weights[f"unet.layers.{number}.weight"] = torch.tensor(layer.weight) * scales[:, None, None, None]
        weights[f"unet.layers.{number}.bias"] = torch.tensor(layer.bias) * scales / UNIT
    networks.load_state_dict(weights, strict=False)
    networks.encoder.output.weight.zero_()
    networks.encoder.output.weight[:, :CELL_COLOURS] = networks.unet.convs["output"].weight[:, :CELL_COLOURS]
    return networks


@torch.no_grad()
def start_from_components(networks: Networks, pixels: Tensor) -> None:
    """Sets the three networks to pass on the main components of these (cells, 48) planes, and nothing else."""
    unet, decoder, encoder = networks.unet, networks.decoder, networks.encoder
    components = torch.linalg.eigh(pixels.T @ pixels).eigenvectors.flip(1)[:, : LATENT_CHANNELS - LIGHT_CHANNELS]
    spread = (pixels @ components).abs().quantile(0.9995, dim=0)
    scales = (0.75 / spread).clamp(max=0.7)
    for output in (unet.convs["output"], encoder.output):
        output.weight.zero_()
        output.get_parameter("bias").zero_()
        output.weight[LIGHT_CHANNELS:, :CELL_COLOURS, 0, 0] = (components * scales).T
    unet.convs["output"].weight[:LIGHT_CHANNELS, unet.inputs[0].channels :].normal_(0, 0.03)
    decoder.base.weight.zero_()
    decoder.base.weight[:, LIGHT_CHANNELS:LATENT_CHANNELS, 0, 0] = components / scales / (2 * PICTURE_RANGE)
    decoder.base.get_parameter("bias").fill_(0.5)
