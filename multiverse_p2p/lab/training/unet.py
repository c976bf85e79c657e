"""The U-Net in floats, and the same with the engine's rounding in place."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...backends.network import Layer, Shape, rearranged, split_input
from ...backends.torch_integer import rearrange
from .quantise import quantise


class LayerShape(NamedTuple):
    name: str
    inputs: tuple[str, ...]
    channels: int
    kernel: int = 1
    stride: int = 1


class Input(NamedTuple):
    name: str
    channels: int
    bits: int  # an activation's integer is its value times 2^bits


def straight_through(exact: Tensor, rounded: Tensor) -> Tensor:
    return rounded.detach() + (exact - exact.detach())


class _RoundedRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, sums: Tensor, scale: float) -> Tensor:
        output = sums.mul(scale).round_().clamp_(0, 127).div_(scale)
        ctx.save_for_backward(sums)
        ctx.top = 127.5 / scale
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.ops.aten.hardtanh_backward(gradient, ctx.saved_tensors[0], 0, ctx.top), None


class _Conv(nn.Conv2d):
    """`bits` scales the output, `input_bits` each input channel, and `shift` each filter's weights."""

    bits: Tensor
    input_bits: Tensor
    shift: Tensor
    bias: nn.Parameter

    def __init__(self, inputs: int, plan: LayerShape, bits: int) -> None:
        super().__init__(inputs, plan.channels, plan.kernel, plan.stride, (plan.kernel - 1) // 2)
        nn.init.kaiming_normal_(self.weight)
        nn.init.zeros_(self.bias)
        self.register_buffer("bits", torch.tensor(float(bits)))
        self.register_buffer("input_bits", torch.zeros(1, inputs, 1, 1))
        self.register_buffer("shift", torch.zeros(plan.channels, 1, 1, 1))

    @property
    def fixed(self) -> bool:
        """Whether the weights are on the grid. Only then are there shifts, so a checkpoint keeps this too."""
        return bool(self.shift[0])

    def _scales(self) -> tuple[Tensor, Tensor]:
        sums = torch.exp2(self.shift + self.bits)
        return sums / torch.exp2(self.input_bits), sums.flatten()

    def integers(self) -> tuple[Tensor, Tensor]:
        """Of a fixed layer: even weights and odd biases, so that no sum falls on a tie."""
        weight_scale, bias_scale = self._scales()
        return self.weight * weight_scale, 2 * torch.floor(self.bias * bias_scale / 2) + 1

    def forward(self, joined: Tensor) -> Tensor:
        weight: Tensor = self.weight
        bias: Tensor = self.bias
        if self.fixed:
            weight, bias = weight.detach(), straight_through(bias, self.integers()[1] / self._scales()[1])
        return functional.conv2d(joined, weight, bias, self.stride, self.padding)

    def fix(self, joined: Tensor) -> None:
        """Put the weights on the grid, to suit these inputs, and hold them there."""
        size = self.weight.shape[-1]
        patches = functional.unfold(joined * torch.exp2(self.input_bits), size, 1, (size - 1) // 2, self.stride)
        patches = patches.transpose(1, 2).flatten(0, 1)
        exact = (self.weight * torch.exp2(self.bits - self.input_bits)).flatten(1)
        integers, shift = quantise(exact, patches)
        self.shift.copy_(shift.view_as(self.shift))
        self.weight.copy_(integers.view_as(self.weight) / self._scales()[0])
        self.bias.add_((exact - integers / torch.exp2(shift)[:, None]) @ patches.mean(0) / torch.exp2(self.bits))


def _join(plan: LayerShape, values: dict[str, Tensor]) -> Tensor:
    inputs = [rearrange(mark, values[name]) for mark, name in map(split_input, plan.inputs)]
    return torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0]


class UNet(nn.Module):
    rounding: Tensor

    def __init__(self, plans: list[LayerShape], inputs: list[Input], output_bits: int) -> None:
        super().__init__()
        self.plans = plans
        self.inputs = inputs
        self.channels = {name: channels for name, channels, _ in inputs}
        self.convs: dict[str, _Conv] = {}
        for plan in self.plans:
            conv = _Conv(sum(self._widths(plan)), plan, output_bits)
            self.convs[plan.name] = conv
            self.channels[plan.name] = plan.channels
        self.layers = nn.ModuleList(self.convs.values())
        self.register_buffer("rounding", torch.tensor(False))
        with torch.no_grad():
            conv.weight *= 0.1

    def _widths(self, plan: LayerShape) -> list[int]:
        """How many channels each of a layer's inputs brings."""
        sources = map(split_input, plan.inputs)
        return [rearranged(mark, Shape(2, 1, 1, self.channels[name])).channels for mark, name in sources]

    def activations(self, *inputs: Tensor) -> dict[str, Tensor]:
        values = {port.name: image for port, image in zip(self.inputs, inputs, strict=True)}
        for plan in self.plans:
            conv = self.convs[plan.name]
            sums, scale = conv(_join(plan, values)), 2 ** float(conv.bits)
            if plan is not self.plans[-1]:
                values[plan.name] = _RoundedRelu.apply(sums, scale) if self.rounding else sums.relu_()
            elif self.rounding:
                values[plan.name] = straight_through(sums, (sums * scale).round().clamp(-128, 127) / scale)
            else:
                values[plan.name] = sums
        return values

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.activations(*inputs)[self.plans[-1].name]

    @torch.no_grad()
    def balance_channels(self, *inputs: Tensor) -> None:
        """Scales each hidden channel to peak near 1, and its readers' weights back, so that it fills its byte."""
        values = self.activations(*inputs)
        factors = {port.name: torch.ones(port.channels) for port in self.inputs}
        for plan in self.plans:
            conv = self.convs[plan.name]
            readings = [
                factors[name].repeat(2)[:width]
                for (_, name), width in zip(map(split_input, plan.inputs), self._widths(plan), strict=True)
            ]
            conv.weight.div_(torch.cat(readings)[:, None, None])
            if plan is self.plans[-1]:
                break
            # Channels that a later layer reads as one, in different places, must keep one scale.
            marks = [mark for other in self.plans for mark, name in map(split_input, other.inputs) if name == plan.name]
            shared = min(rearranged(mark, Shape(2, 1, 1, plan.channels)).channels for mark in ["", *marks])
            samples = values[plan.name].permute(0, 2, 3, 1).reshape(-1, shared)
            peaks = samples.topk(len(samples) // 20_000 + 1, 0).values[-1]
            factors[plan.name] = (0.9 / peaks.clamp(min=peaks.max() / 6 + 1e-6)).repeat(plan.channels // shared)
            conv.weight.mul_(factors[plan.name][:, None, None, None])
            conv.bias.mul_(factors[plan.name])

    @torch.no_grad()
    def start_rounding(self, *inputs: Tensor) -> None:
        """Pick the power-of-two scales that lose least on this batch, and round activations from now on."""
        values = self.activations(*inputs)
        bits = {port.name: port.bits for port in self.inputs}
        for plan in self.plans:
            conv, value = self.convs[plan.name], values[plan.name]
            if plan is not self.plans[-1]:
                errors = [(_RoundedRelu.apply(value, 2.0**n) - value).square().mean() for n in range(10)]
                conv.bits.copy_(torch.stack(errors).argmin())
            bits[plan.name] = int(conv.bits)
            input_bits = torch.tensor([bits[split_input(name)[1]] for name in plan.inputs])
            conv.input_bits.view(-1).copy_(input_bits.repeat_interleave(torch.tensor(self._widths(plan))))
        self.rounding.fill_(True)

    @property
    def fixed_layers(self) -> int:
        return sum(conv.fixed for conv in self.convs.values())

    def free_layers(self, kept: int) -> None:
        for plan in self.plans[kept:]:
            self.convs[plan.name].shift.zero_()

    @torch.no_grad()
    def fix_layers(self, count: int, *inputs: Tensor) -> None:
        """Fix layers from the input on, so that each is fitted to inputs that will not change again."""
        for plan in self.plans[self.fixed_layers : count]:
            self.convs[plan.name].fix(_join(plan, self.activations(*inputs)))

    @torch.no_grad()
    def integer_layers(self) -> list[Layer]:
        layers = []
        for plan in self.plans:
            conv = self.convs[plan.name]
            weight, bias = (part.contiguous().numpy() for part in conv.integers())
            arrays = weight.astype(np.int8), bias.astype(np.int32), conv.shift.flatten().numpy().astype(np.int8)
            layers.append(Layer(plan.name, plan.inputs, plan.stride, plan is not self.plans[-1], *arrays))
        return layers
