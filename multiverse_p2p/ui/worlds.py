"""The worlds that the window has loaded, so that the second race starts at once."""

import threading
from pathlib import Path

from ..matches.facts.events import Announce, unheard
from ..matches.opening import warm_world
from ..system.errors import WorldError
from ..worlds.bundle import find_world
from ..worlds.world import AnyWorld


class Worlds:
    def __init__(self) -> None:
        self._loaded: dict[tuple[Path, str], AnyWorld] = {}
        self._lock = threading.Lock()

    def load(self, name_or_folder: str | Path, backend: str = "cpu", announce: Announce = unheard) -> AnyWorld:
        """From any thread. By default it tries no GPU, which would hold up a menu."""
        try:
            key = find_world(name_or_folder).resolve(), backend
        except WorldError:  # it may be code, which is made anew for each match
            return warm_world(name_or_folder, backend, announce)
        with self._lock:
            if key in self._loaded:
                return self._loaded[key]
            world = warm_world(name_or_folder, backend, announce)
            if world.abilities.predicts or world.compiled:  # any other may be quicker next time, or is huge
                self._loaded[key] = world
                self._loaded[key[0], world.backend.name] = world
            return world
