"""The class that steps each kind of world."""

from .bundle import FRAMES_ONLY, GUIDED, IMPORTED
from .frames_only import FramesWorld
from .guided import GuidedWorld
from .imported import ImportedWorld
from .world import World

WORLD_CLASSES: dict[str, type[World]] = {GUIDED: GuidedWorld, FRAMES_ONLY: FramesWorld, IMPORTED: ImportedWorld}
