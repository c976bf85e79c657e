"""The class that steps each kind of world."""

from .bundle import FRAMES_ONLY, GUIDED, IMPORTED
from .circuit.world import GuidedWorld
from .footage.world import FramesWorld
from .imported.world import ImportedWorld
from .world import World

WORLD_CLASSES: dict[str, type[World]] = {GUIDED: GuidedWorld, FRAMES_ONLY: FramesWorld, IMPORTED: ImportedWorld}
