"""What a stranger's circuit must hold. Its track decides where the guide and the upsampler look in their maps."""

import numpy as np

from ...backends.network import Port
from ...system.fixed import HEADING, ONE, SEATS, TURN, VX
from ..checking import Arrays, Contents, require, require_within, take_convolution, up_to
from .camera import FRAME_SHAPE
from .dynamics import BITS, EXPERT_INPUTS, LIMIT, MAP_FEATURES
from .guide import Geometry, panels
from .guide.patch import BLANK_TEXELS, FEATURES
from .history import PICTURE_SIZE
from .painter import UPSAMPLER
from .sampler import (
    ACTION_LEVELS,
    CONDITION_CHANNELS,
    CONTEXT,
    CONTEXT_TICKS,
    GUIDE_CHANNELS,
    PLANES,
    SAMPLER_CHANNELS,
)
from .track import Track
from .upsampler.layout import SCALE, lay_out

_MOST_SIDE_M = 1024
_MOST_LAP_M = 8192
_GATES = up_to(512, least=16)  # a car may pass 8 in a tick, which must be less than a lap; a bot's line costs the cube
_GATE_SPACING_M = (1, 20)
_PANELS = up_to(2048)
_PANEL_UNITS_PER_M = 256
_MOST_TEXELS = 8_000_000  # of the atlas, and of the detail map
_MOST_EXPERT_LAYERS = 8
_MOST_UPSAMPLER_LAYERS = 8
_SIDE = up_to(_MOST_SIDE_M, least=2)


def check_denoiser(contents: Contents, guide_channels: int) -> None:
    """The sampler and the network, which a frames-only world has too."""
    tensors = contents.tensors
    levels = tensors.take("sampler.levels", np.int32, (up_to(64), 4), within=(0, ONE))
    require(levels[:, 0] > 0, "sampler.levels has a sigma of 0")
    tensors.take("sampler.normal", np.int8, (256,))
    summable = (-(1 << 24), 1 << 24)
    actions = len(CONTEXT_TICKS) * SEATS * ACTION_LEVELS
    tensors.take("condition.actions", np.int32, (actions, CONDITION_CHANNELS), summable)
    tensors.take("condition.sigmas", np.int32, (len(levels), CONDITION_CHANNELS), summable)

    planes = Port(PLANES, PICTURE_SIZE, guide_channels + SAMPLER_CHANNELS)
    context = Port(CONTEXT, PICTURE_SIZE, len(CONTEXT_TICKS) * FRAME_SHAPE[0], channels_first=True)
    network = contents.take_network((planes, context), Port("frame", PICTURE_SIZE, FRAME_SHAPE[0], channels_first=True))
    read = {layer.inputs for layer in network.layers}
    require({(PLANES,), (CONTEXT,)} <= read, "each of its network's inputs needs a layer to itself")


def _check_expert(tensors: Arrays, name: str) -> None:
    within = (-(LIMIT << BITS), LIMIT << BITS)
    inputs = len(EXPERT_INPUTS[name])
    for layer in range(_MOST_EXPERT_LAYERS):
        prefix = f"dynamics.{name}.{layer}"
        last = f"dynamics.{name}.{layer + 1}.weight" not in tensors
        gates_and_values = range(2, 513, 2)
        weight = tensors.take(f"{prefix}.weight", np.int32, (3 if last else gates_and_values, inputs), within)
        tensors.take(f"{prefix}.bias", np.int32, weight.shape[:1], within)
        if last:
            return
        inputs = len(weight) // 2


def _take_track(tensors: Arrays) -> Track:
    width_m, height_m = tensors.take("track.size_m", np.int32, (2,), within=(_SIDE[0], _SIDE[-1])).tolist()
    gates = tensors.take("track.gates", np.int32, (_GATES, 3)).astype(np.int64)
    require_within("a gate's place", gates[:, :HEADING], 0, _MOST_SIDE_M * ONE)
    steps = gates[:, :HEADING] - np.roll(gates[:, :HEADING], 1, 0)
    require_within("the gates' spacing in metres", np.hypot(*steps.T) / ONE, *_GATE_SPACING_M)
    require((steps * np.roll(steps, 1, 0)).sum(1) > 0, "its track turns back on itself at a gate")

    table = tensors.take("track.panels", np.int32, (_PANELS, 7)).astype(np.int64)
    ends, starts_along, stops_along, layers = table[:, :4], table[:, 4], table[:, 5], table[:, 6]
    require_within("a panel's place", ends, -_MOST_SIDE_M * _PANEL_UNITS_PER_M, 2 * _MOST_SIDE_M * _PANEL_UNITS_PER_M)
    require_within("a panel's place in its picture", table[:, 4:6], 0, _MOST_LAP_M * _PANEL_UNITS_PER_M)
    require(starts_along <= stops_along, "a panel runs backwards in its picture")
    require(set(layers.tolist()) == set(range(len(panels.LAYERS))), "its panels are not in the guide's three layers")
    return Track(gates, table, (width_m, height_m))


def _check_starts(tensors: Arrays) -> None:
    poses = tensors.take("start.poses", np.int64, (2, SEATS, 6))
    require_within("a car's place on the grid", poses[..., :HEADING], 0, _MOST_SIDE_M * ONE)
    require_within("a car's heading on the grid", poses[..., HEADING], 0, TURN - 1)
    require(poses[..., VX:] == 0, "a car on the grid is moving")
    tensors.take("start.frames", np.uint8, (2, *FRAME_SHAPE))


def _check_upsampler(arrays: Arrays, track: Track) -> None:
    lap_m = float(arrays.take("lap_m", np.float64, (), within=(1, _MOST_LAP_M)))
    detail = arrays.take("detail", np.uint8, (4, up_to(_MOST_TEXELS)))
    require(detail.shape[1] == lay_out(track, lap_m).stored, "its detail map does not fit its track")
    arrays.take("chart", np.int32, (_SIDE, _SIDE, 2))
    haze = arrays.take("haze", np.float32, (4,), within=(0, 1e6))
    require(haze[3] >= 1, "its haze has no depth")

    block_channels = 3 * SCALE**2
    odd_sides = range(1, 4, 2)
    hidden = take_convolution(arrays, "network.0", up_to(64), 3 + block_channels, odd_sides)
    for layer in range(1, _MOST_UPSAMPLER_LAYERS):
        last = f"network.{layer + 1}.weight" not in arrays
        take_convolution(arrays, f"network.{layer}", block_channels if last else hidden, hidden, odd_sides)
        if last:
            return


def check_circuit(contents: Contents) -> None:
    tensors = contents.tensors
    tensors.take("dynamics.map", np.int32, (_SIDE, _SIDE, MAP_FEATURES))
    for name in EXPERT_INPUTS:
        _check_expert(tensors, name)
    track = _take_track(tensors)
    atlas = tensors.take("guide.atlas", np.int8, (up_to(_MOST_TEXELS), FEATURES))
    fits = len(atlas) == Geometry(track).texels and not atlas[:BLANK_TEXELS].any()
    require(fits, "its atlas does not fit its track")
    _check_starts(tensors)
    check_denoiser(contents, GUIDE_CHANNELS)
    if UPSAMPLER in contents.files:
        _check_upsampler(contents.files[UPSAMPLER], track)
