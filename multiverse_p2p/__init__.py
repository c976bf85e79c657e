"""Peer-to-peer racing inside a diffusion world model. The names in `__all__` are the public API."""

from .backends.network import Size
from .drivers.bots import make_bot
from .language.understanding import understand
from .matches.saved.replays import load_replay, save_replay
from .system.errors import MultiverseError
from .system.version import __version__
from .tracks.loading import load_track
from .worlds.changes import Change
from .worlds.conditions import Conditions
from .worlds.controls import Controls
from .worlds.fitness import check_world
from .worlds.loading import load_world
from .worlds.own.model import FrameModel
from .worlds.own.onnx_file import load_onnx
from .worlds.protocols import CarWorld, Motion, Outline
from .worlds.state import Car
from .worlds.world import Abilities, World

__all__ = [
    "Abilities",
    "Car",
    "CarWorld",
    "Change",
    "Conditions",
    "Controls",
    "FrameModel",
    "Motion",
    "MultiverseError",
    "Outline",
    "Size",
    "World",
    "__version__",
    "check_world",
    "load_onnx",
    "load_replay",
    "load_track",
    "load_world",
    "make_bot",
    "save_replay",
    "understand",
]
