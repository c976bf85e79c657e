"""What `evaluate` measures in each kind of world."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..worlds.registry import GUIDED, LEARNED, TOUR
from .checks import exactness

_EXACTNESS = "Ticks with the NumPy reference's checksum"


class Section(NamedTuple):
    title: str
    measure: Callable[[Any, int, float], dict[str, Any]]  # from the world, a seed, and the share of its length to run


def _circuit() -> dict[str, Section]:
    from .circuit.evaluation import driving, picture, upsampled

    return {
        "picture": Section("Picture, in dB against the reference renderer", picture.long_race),
        "upsampled": Section("Picture on screen, in dB at 192 x 256", upsampled.measure),
        "ablations": Section("What the U-Net adds, in dB", picture.ablations),
        "driving": Section("Driving", driving.measure),
        "idle": Section("Standing on the grid", picture.idle),
        "shimmer": Section("Mean change in a tick while standing, in levels", upsampled.shimmer),
        "exactness": Section(_EXACTNESS, exactness.measure),
    }


def _latent_exactness() -> dict[str, Section]:
    """The reference takes ten times as long over this network as over the circuit's."""
    return {"exactness": Section(_EXACTNESS, lambda world, seed, share: exactness.measure(world, seed, share / 10))}


def _tour() -> dict[str, Section]:
    from .tour.driving import evaluation as driving
    from .tour.evaluation import picture

    return {
        "picture": Section("Picture, in dB against the reference renderer", picture.quality),
        "upsampled": Section("Sharp picture, in dB at 384 x 512", picture.sharp),
        "ablations": Section("What the past latents add, in dB", picture.ablations),
        "driving": Section("Driving", lambda world, seed, share: driving.measure(world.driving, seed, share)),
        "idle": Section("Standing on the grid", picture.idle),
        "shimmer": Section("Mean change in a tick while standing, in levels", picture.shimmer),
        **_latent_exactness(),
    }


# By the manifest's kind. Each gives its sections under their keys in the report.
SECTIONS: dict[str, Callable[[], dict[str, Section]]] = {GUIDED: _circuit, TOUR: _tour, LEARNED: _latent_exactness}
