"""From the float memory and the camera to a world's tensors, and back, so that learning can go on from a world."""

import numpy as np

from ....system.fixed import ONE, Array, Floats
from ....worlds.learned.camera import Camera
from ....worlds.learned.memory.ground import FINE_BITS, LEVEL_BITS, ground_of
from ....worlds.learned.memory.placing import FIRST_CAR, OPAQUE
from ....worlds.learned.memory.tensors import MOST_AXIS_BITS, PLACE_BITS, SIGHT_UNIT, Memory
from ....worlds.learned.sampler import MOST_WEIGHT
from ....worlds.learned.terrain import HEIGHT_BITS
from .growth import groups_of, splats_of
from .site import Site
from .splats import DENSEST, SPLAT
from .trainer import FloatMemory

_AXIS_LEVELS = 255
_PLACE_SHARE = 64  # a place is rounded to about this part of its blob's size
_TEXEL_STEPS = ((1, 1), (1, 2), (3, 5))  # of each level's green, and of its two differences
_DEAD_ZONE = 0.15  # of a step; rounding towards zero leaves long runs, which pack well
_PAINT_SPREAD = 0.12  # hues this near the commonest are the car's paint
_GREY_PAINT = 0.05  # beside a full colour. Grey may be only the road, which a car's faint outer blobs take on.
_RIVAL_PAINTS = np.array([[0.95, 0.75, 0.1], [0.15, 0.4, 0.95]])


def _recoloured(car: Array) -> Array:
    """In whichever of two paints is less like its own. Lamps, glass and tyres keep their colours."""
    colours = car["colour"]
    brightness = colours.max(1)
    hues = colours / np.maximum(brightness, 0.02)[:, None]
    areas = np.sort(np.linalg.norm(car["axes"], axis=2))[:, 1:].prod(1) / (1 + np.exp(-car["logit"]))
    likeness = np.exp(-np.square(hues[:, None] - hues[::10]).sum(2) / (2 * _PAINT_SPREAD) ** 2)
    vividness = brightness * (1 - hues.min(1) + _GREY_PAINT)
    painted = likeness[:, ((areas * vividness) @ likeness).argmax()] ** 0.25 * np.clip(brightness * 8 - 1, 0, 1)
    own = np.average(colours, 0, painted * areas + 1e-9)
    other = _RIVAL_PAINTS[np.square(_RIVAL_PAINTS - own / own.max()).sum(1).argmax()]
    rival = car.copy()
    rival["colour"] += painted[:, None] * ((other * (brightness / max(own.max(), 0.3))[:, None]).clip(0, 1) - colours)
    return rival


def _blob_tensors(groups: list[Array]) -> dict[str, Array]:
    records = np.concatenate(groups)
    axes = records["axes"].astype(np.float64) * ONE
    lower = np.linalg.cholesky(axes.transpose(0, 2, 1) @ axes + np.eye(3))[:, (0, 1, 2, 1, 2, 2), (0, 0, 0, 1, 1, 2)]
    bits = np.ceil(np.log2(abs(lower).max(1) / _AXIS_LEVELS)).clip(0, MOST_AXIS_BITS)
    sizes = np.median(np.linalg.norm(axes, axis=2), axis=1) / (1 << PLACE_BITS)
    grain = 2 ** np.floor(np.log2(sizes / _PLACE_SHARE)).clip(0, 8)[:, None]
    places = np.rint(records["place"] * (ONE >> PLACE_BITS) / grain) * grain
    inks = np.c_[records["colour"] * 255, OPAQUE * DENSEST / (1 + np.exp(-records["logit"]))]
    return {
        "memory.counts": np.array([len(group) for group in groups], np.int32),
        "memory.places": np.diff(places, axis=0, prepend=0).T.astype(np.int32),
        "memory.axes": np.rint(lower / 2 ** bits[:, None]).clip(-_AXIS_LEVELS, _AXIS_LEVELS).T.astype(np.int16),
        "memory.axis_bits": bits.astype(np.uint8),
        "memory.sights": np.ceil(np.sqrt(records["sight"] * (ONE / SIGHT_UNIT))).clip(0, 255).astype(np.uint8),
        "memory.inks": np.rint(inks).T.astype(np.uint8),
    }


def _stepped(values: Floats, step: int) -> Floats:
    return np.sign(values) * np.floor(abs(values) / step + 0.5 - _DEAD_ZONE * (step > 2)) * step


def _texel_tensor(level: Floats, bits: int, steps: tuple[int, int]) -> Array:
    red, green, blue = (level * 255 - (0 if bits == FINE_BITS else 128)).T
    stored = _stepped(green, steps[0]).clip(-128, 127)
    others = [(stored + _stepped(other - green, steps[1])).clip(-128, 127) - stored for other in (red, blue)]
    return np.stack([stored, *others]).astype(np.int16).astype(np.int8)


def camera_tensors(camera: Camera, site: Site) -> dict[str, Array]:
    return {
        "camera.weights": camera.weights.clip(-MOST_WEIGHT, MOST_WEIGHT),
        "camera.floor": ((camera.floor.heights - site.terrain.heights) >> HEIGHT_BITS).astype(np.int16),
        "camera.sky_zoom": np.array([camera.sky_zoom], np.int64),
    }


def memory_tensors(memory: FloatMemory, site: Site, seats_filmed: set[int]) -> dict[str, Array]:
    """A seat whose own screen was never filmed gets the other's car, in another colour."""
    groups = groups_of(memory.splats.records, memory.splats)
    for seat in {0, 1} - seats_filmed:
        groups[FIRST_CAR + seat] = _recoloured(groups[FIRST_CAR + 1 - seat])
    tensors = _blob_tensors(groups)
    for level, bits, steps in zip(memory.levels, LEVEL_BITS, _TEXEL_STEPS, strict=True):
        tensors[f"memory.texels.{bits}"] = _texel_tensor(level, bits, steps)
    tensors["memory.ground"] = site.drawn.astype(np.uint8)
    tensors["memory.backdrop"] = np.rint(memory.backdrop * 255).astype(np.uint8)
    return {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}


def float_memory(memory: Memory, site: Site, blank_levels: tuple[Array, ...]) -> FloatMemory:
    """The site has the memory's terrain. Ground that it adds starts as `blank_levels` has it."""
    blobs = memory.blobs.records
    lower = np.zeros((len(blobs), 3, 3))
    lower[:, (0, 1, 2, 1, 2, 2), (0, 0, 0, 1, 1, 2)] = blobs["axes"] / ONE
    directions, lengths, _ = np.linalg.svd(lower)
    shares = (blobs["opacity"] / (OPAQUE * DENSEST)).clip(0.01, 0.997)
    records = np.empty(len(blobs), SPLAT)
    records["place"] = blobs["place"] / ONE
    records["axes"] = directions.transpose(0, 2, 1) * np.maximum(lengths, 0.005)[..., None]
    records["sight"] = blobs["sight"] / ONE
    records["colour"] = blobs["colour"] / 255
    records["logit"] = np.log(shares / (1 - shares))
    old_tiles, new_tiles = memory.ground.tile_of, ground_of(site.terrain.heights, site.drawn).tile_of
    both = (old_tiles > 0) & (new_tiles > 0)
    for level, texels, bits in zip(blank_levels, memory.levels, LEVEL_BITS, strict=True):
        colours = (texels.astype("<u4").view(np.uint8).reshape(-1, 1 << (2 * bits), 4)[..., :3]).astype(np.float32)
        level.reshape(-1, *colours.shape[1:])[new_tiles[both]] = (
            colours[old_tiles[both]] - 128 * (bits == FINE_BITS)
        ) / 255
    splats = splats_of(np.split(records, memory.blobs.starts[1:-1]), None, site)
    return FloatMemory(splats, blank_levels, memory.backdrop / np.float32(255))
