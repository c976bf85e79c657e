"""The worlds that the window has loaded, so that the second race starts at once."""

import threading
from pathlib import Path

from ..matches.facts.events import Announce, Event, unheard
from ..matches.opening import warm_world
from ..system.errors import WorldError
from ..worlds.bundle import find_world
from ..worlds.painter import Quality
from ..worlds.world import AnyWorld


class Worlds:
    def __init__(self) -> None:
        self._loaded: dict[tuple[Path, str], AnyWorld] = {}
        self._lock = threading.Lock()
        self._waiting: list[Announce] = []  # the latest hears of the loading that it waits behind

    def _announce(self, event: Event) -> None:
        for announce in [announce for announce in self._waiting if announce is not unheard][-1:]:
            announce(event)

    def load(self, name_or_folder: str | Path, backend: str = "cpu", announce: Announce = unheard) -> AnyWorld:
        """From any thread. By default it tries no GPU, which would hold up a menu."""
        try:
            key = find_world(name_or_folder).resolve(), backend
        except WorldError:  # it may be code, which is made anew for each match
            return warm_world(name_or_folder, backend, announce)
        self._waiting.append(announce)
        try:
            with self._lock:
                return self._loaded.get(key) or self._load(name_or_folder, key)
        finally:
            self._waiting.remove(announce)

    def _load(self, name_or_folder: str | Path, key: tuple[Path, str]) -> AnyWorld:
        folder, backend = key
        world = warm_world(name_or_folder, backend, self._announce)
        if world.abilities.predicts:  # a GPU may have an engine to build for the picture
            world.painter().paint(world.start(), [0], Quality.PLAIN)
        if world.abilities.predicts or world.compiled:  # any other may be quicker next time, or is huge
            self._loaded[key] = world
            self._loaded[folder, world.backend.name] = world
        return world
