"""Peer-to-peer racing inside a diffusion world model. The names in `__all__` are the public API."""

from .backends import load_world
from .errors import MultiverseError
from .world.controls import Controls

__all__ = ["Controls", "MultiverseError", "load_world"]
