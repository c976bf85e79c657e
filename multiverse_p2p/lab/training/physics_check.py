"""Whether a checkpoint's dynamics still imitate the reference physics, which may have been edited since.

A checkpoint keeps a fingerprint of what the physics did in fixed situations, so an edit that changes no force is free.
"""

from collections.abc import Sequence

import numpy as np

from ...system.fixed import Array, Floats


def fixed_random() -> np.random.RandomState:
    """NumPy promises this generator's numbers for good."""
    return np.random.RandomState(0)


def fingerprint(forces: Floats) -> list[float]:
    """Of (situations, 3). The weights tell a force from its opposite."""
    return (fixed_random().uniform(size=len(forces)) @ forces).tolist()


def still_fitting(arrays: dict[str, Array], fitted_to: Sequence[float], present: Sequence[float]) -> dict[str, Array]:
    """A checkpoint's dynamics, or none if they must be fitted again."""
    dynamics = {name: array for name, array in arrays.items() if name.startswith("dynamics.")}
    if dynamics and not (len(fitted_to) == len(present) and np.allclose(fitted_to, present, rtol=1e-6, atol=1e-6)):
        print("The reference physics is not what the dynamics learned, so they will be fitted again", flush=True)
        return {}
    return dynamics
