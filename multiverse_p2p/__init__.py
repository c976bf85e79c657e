"""Peer-to-peer racing inside a diffusion world model. The names in `__all__` are the public API."""

from .drivers.bots import make_bot
from .matches.saved.replays import load_replay, save_replay
from .system.errors import MultiverseError
from .system.version import __version__
from .tracks.loading import load_track
from .worlds.conditions import Conditions
from .worlds.controls import Controls
from .worlds.loading import load_world

__all__ = [
    "Conditions",
    "Controls",
    "MultiverseError",
    "__version__",
    "load_replay",
    "load_track",
    "load_world",
    "make_bot",
    "save_replay",
]
