"""Multiverse's start states: folders with `low_res.npy` and `act.npy`."""

from pathlib import Path

import numpy as np

from ...system.errors import MultiverseError
from ...system.fixed import Array
from ...worlds.circuit.camera import FRAME_SHAPE
from ...worlds.circuit.sampler import HISTORY
from ...worlds.imported.signals import ACTION_SIZE, from_actions

FRAMES, ACTIONS = "low_res.npy", "act.npy"


def _read(path: Path, shape: tuple[int, ...]) -> Array:
    try:
        array = np.lib.format.open_memmap(path, "r")  # mapped, so a huge claimed size costs nothing
    except FileNotFoundError:
        raise MultiverseError(f"the start state in {path.parent} has no {path.name}") from None
    except Exception as error:  # NumPy's header parser lets several kinds through
        raise MultiverseError(f"{path} is cut short, damaged, or not a plain array") from error
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise MultiverseError(f"{path} holds {array.dtype} {array.shape}, and a start state needs numbers of {shape}")
    return np.array(array)


def read_spawns(folder: Path) -> dict[str, Array]:
    """From one start state's folder, or from any folder above several."""
    if not folder.is_dir():
        raise MultiverseError(f"there is no folder {folder}")
    found = {path.parent for name in (FRAMES, ACTIONS) for path in folder.rglob(name)}
    if not found:
        raise MultiverseError(f"{folder} holds no start state: there is no {FRAMES} in it or below it")
    frames, controls = [], []
    for spawn in sorted(found, key=lambda path: (len(path.name), path.parts)):
        frames.append(_read(spawn / FRAMES, (HISTORY, *FRAME_SHAPE)))
        if frames[-1].dtype != np.uint8:
            raise MultiverseError(f"{spawn / FRAMES} holds {frames[-1].dtype}, and frames are uint8")
        try:
            actions = from_actions(_read(spawn / ACTIONS, (HISTORY, ACTION_SIZE)))
        except ValueError as error:
            raise MultiverseError(f"{spawn / ACTIONS} cannot be used: {error}") from error
        # There, action t follows frame t, and the first tick replaces the last one. Here, controls t led to frame t.
        controls.append(np.concatenate([actions[:1], actions[:-1]]))
    return {"start.frames": np.stack(frames), "start.controls": np.stack(controls)}
