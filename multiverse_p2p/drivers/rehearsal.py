"""A first launch on more than one core: other processes compile the cars and the bots, while it compiles the picture.

They pass their work on through the kernel cache, and nobody waits for anybody. At worst a kernel is compiled twice.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from ..backends.programs import usable_cores
from ..system.cache import cache_path, keep
from ..system.files import cache_folder
from ..worlds.bundle import Bundle, load_bundle
from ..worlds.controls import Controls
from ..worlds.loading import class_of
from ..worlds.painter import Quality
from .bots import make_bot

_CARS, _BOTS = "cars", "bots"
_ROOT = Path(__file__).resolve().parents[2]


def _start(folder: Path, parts: tuple[str, ...]) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-m", __name__, str(folder.absolute()), *parts]
    env = os.environ | {"MULTIVERSE_P2P_CACHE": str(cache_folder().absolute())}
    return subprocess.Popen(command, cwd=_ROOT, env=env, stdin=quiet, stdout=quiet, stderr=quiet)


@contextlib.contextmanager
def rehearsing(bundle: Bundle) -> Iterator[None]:
    """Starts the other processes, if they can be of use, and stops any that is still at work at the end."""
    shares: list[tuple[str, ...]] = [(_CARS,), (_BOTS,)] if usable_cores() > 2 else [(_CARS, _BOTS)]
    useful = usable_cores() > 1 and class_of(bundle).has_unseen_twin
    with contextlib.ExitStack() as workers:
        if useful and keep(cache_path("kernels", "writable", b"", "note"), b""):
            with contextlib.suppress(OSError):
                for parts in shares:
                    worker = workers.enter_context(_start(bundle.folder, parts))
                    workers.callback(worker.kill)
        yield


def _rehearse(folder: str, *parts: str) -> None:
    bundle = load_bundle(Path(folder))
    world = class_of(bundle).unseen_twin(bundle)
    state = world.start()
    if _CARS in parts:
        world.predict(state, [Controls()] * state.seats)
    if _BOTS in parts:
        make_bot(world, 0)(state)
        world.painter().paint(state, [0], Quality.PLAIN)


if __name__ == "__main__":
    _rehearse(*sys.argv[1:])
