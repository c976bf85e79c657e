"""Every model that does not depend on the track, in one table of faces."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ....tracks.document import THEMES
from . import buildings, furniture, nature
from .backdrop import backdrop
from .car import car
from .kinds import Kind
from .mesh import Faces, Mesh, Varies

BILLBOARD_WORDS = ("P2P", "INT8", "LATENT", "SEED")
GANTRY_WORDS = ("DENOISE", "ROLLBACK")


class Model(NamedTuple):
    first_face: int
    end_face: int
    radius: int  # mm, on the map
    height: int  # mm


class Library(NamedTuple):
    faces: Faces
    models: dict[str, Model]


def _meshes() -> dict[str, Mesh]:
    return {
        "car": car(),
        "lamp post": furniture.lamp_post(),
        "left arrow": furniture.arrow_board(1),
        "right arrow": furniture.arrow_board(-1),
        "start gantry": furniture.gantry("MULTIVERSE", chequered=True),
        "grandstand": furniture.grandstand(),
        **{f"gantry {word}": furniture.gantry(word, chequered=False) for word in GANTRY_WORDS},
        **{f"billboard {word}": furniture.billboard(word) for word in BILLBOARD_WORDS},
        "oak": nature.oak(),
        "forked oak": nature.forked_oak(),
        "poplar": nature.poplar(),
        "bush": nature.bush(),
        "pine": nature.pine(snowy=False),
        "snowy pine": nature.pine(snowy=True),
        "palm": nature.palm(),
        "cactus": nature.cactus(),
        "red boulder": nature.boulder(Kind.RED_ROCK_0, Kind.RED_ROCK_1),
        "snowy boulder": nature.boulder(Kind.GREY_ROCK, Kind.SNOW_CAP),
        "butte": nature.butte(),
        "house": buildings.house(Kind.PLASTER_0, Kind.TILES, Varies.BY_TINT),
        "chalet": buildings.house(Kind.TIMBER, Kind.SNOW_CAP, Varies.NEVER),
        "adobe": buildings.adobe(),
        "flats": buildings.tower(3, 3, Kind.WINDOW_HOME, Kind.NEON_0),
        "offices": buildings.tower(6, 2, Kind.WINDOW_OFFICE, Kind.NEON_1),
        "skyscraper": buildings.tower(11, 1, Kind.WINDOW_OFFICE, Kind.NEON_0),
        "wind turbine": buildings.wind_turbine(),
        **{f"backdrop {theme}": backdrop(theme) for theme in THEMES},
    }


@cache
def library() -> Library:
    parts = []
    models = {}
    count = 0
    for name, mesh in _meshes().items():
        faces = mesh.finish()
        extent = abs(faces.corners).max((0, 1)).tolist()
        radius = max(extent[:2]) + min(extent[:2]) // 2  # never under the diagonal
        models[name] = Model(count, count + len(faces.records), radius, extent[2])
        count += len(faces.records)
        parts.append(faces)
    corners, records = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Library(Faces(corners, records), models)
