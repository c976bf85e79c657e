"""Which code steps a world, by its manifest's kind and step version.

A replay needs the exact step that made it, so a released line is never changed or removed.
"""

import pkgutil
from typing import TYPE_CHECKING

from ..system.errors import WorldError

if TYPE_CHECKING:
    from .world import AnyWorld

GUIDED, FRAMES_ONLY, IMPORTED, TOUR, LEARNED = "guided", "frames-only", "imported", "tour", "learned"
CODE = "code"  # the kind of a world of the user's, which has no manifest and is not listed here

# By name, so that a race imports only its own world's code.
REGISTRY = {
    (GUIDED, 1): "multiverse_p2p.worlds.circuit.world:GuidedWorld",
    (FRAMES_ONLY, 1): "multiverse_p2p.worlds.footage.world:FramesWorld",
    (IMPORTED, 1): "multiverse_p2p.worlds.imported.world:ImportedWorld",
    (TOUR, 2): "multiverse_p2p.worlds.tour.world:TourWorld",
    (LEARNED, 3): "multiverse_p2p.worlds.learned.world:LearnedWorld",
}
# Their identities were released without their kind. Every other step's has it.
UNNAMED_IN_IDENTITY = frozenset([(GUIDED, 1), (FRAMES_ONLY, 1), (IMPORTED, 1), (TOUR, 2)])


def world_class(kind: str, step_version: int, name: str) -> "type[AnyWorld]":
    """`name` says which world is meant, in the message for one that this program does not know."""
    if (kind, step_version) not in REGISTRY:
        known = ", ".join(f"{known_kind} {version}" for known_kind, version in REGISTRY)
        raise WorldError(
            f"{name} is of the kind {kind!r} with step version {step_version!r}, and this program runs {known}; "
            "update Multiverse P2P to race in it"
        )
    return pkgutil.resolve_name(REGISTRY[kind, step_version])
