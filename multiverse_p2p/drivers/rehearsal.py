"""A first launch on more than one core. The picture, the cars and the bots are compiled side by side.

The other processes pass their work on through the kernel cache. Whatever they fail to do is done here afterwards.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..backends.network import Network
from ..backends.programs import usable_cores
from ..backends.short_sums.plan import suits
from ..system.cache import cache_path, keep, recall
from ..system.errors import WorldError
from ..system.files import cache_folder
from ..system.version import __version__
from ..worlds.bundle import Bundle, load_bundle
from ..worlds.controls import Controls
from ..worlds.loading import class_of, program_of
from ..worlds.painter import Quality
from .bots import make_bot

_CARS, _BOTS = "cars", "bots"
_ROOT = Path(__file__).resolve().parents[2]
_PATIENCE_S = 60


def _start(bundle: Bundle, parts: Sequence[str]) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-m", __name__, str(bundle.folder.absolute()), *parts]
    env = os.environ | {"MULTIVERSE_P2P_CACHE": str(cache_folder().absolute())}
    return subprocess.Popen(command, cwd=_ROOT, env=env, stdin=quiet, stdout=quiet, stderr=quiet)


def rehearse(bundle: Bundle) -> None:
    """It does nothing on one core, where no work can be kept, or for a kind of world that has been compiled."""
    world_class = class_of(bundle)
    if not world_class.has_unseen_twin or usable_cores() < 2:
        return
    note = cache_path("kernels", "rehearsed", f"{bundle.kind} {__version__} {sys.version}".encode(), "note")
    if recall(note) or not keep(note, b""):
        return
    shares = [(_CARS, _BOTS)] if usable_cores() == 2 else [(_CARS,), (_BOTS,)]
    workers: list[subprocess.Popen[bytes]] = []
    try:
        with contextlib.suppress(OSError):
            workers.extend(_start(bundle, parts) for parts in shares)
        world = world_class(bundle, program_of(bundle).numpy())
        state = world.start()
        with contextlib.suppress(WorldError):  # a damaged decoder stops only those who need a picture
            world.painter().paint(state, [0], Quality.PLAIN)
        for worker in workers:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(_PATIENCE_S)
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    keep(note, b"done")


def _compile_engine(network: Network) -> None:
    from ..backends.short_sums.engine import ShortSumsBackend, beats_onnx_runtime

    if suits(network) and beats_onnx_runtime():
        ShortSumsBackend(network)(*(np.zeros(port.shape, np.uint8) for port in network.inputs))


def _play_parts(folder: str, *parts: str) -> None:
    bundle = load_bundle(Path(folder))
    world = class_of(bundle).unseen_twin(bundle)
    state = world.start()
    if _CARS in parts:
        world.predict(state, [Controls()] * state.seats)
        _compile_engine(world.network(bundle))
    if _BOTS in parts:
        make_bot(world, 0)(state)


if __name__ == "__main__":
    _play_parts(*sys.argv[1:])
    os._exit(0)  # the launch is waiting, and the compiler is slow to take apart
