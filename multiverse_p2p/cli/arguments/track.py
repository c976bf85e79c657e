"""The `track` command's flags."""

import argparse
import math
from pathlib import Path

from ...tracks.document import NARROWEST_DM, PER_METRE, THEMES, WIDEST_DM
from .common import file_path, whole


def _out(text: str) -> Path:
    if file_path(text).suffix.lower() not in (".toml", ".png"):
        raise argparse.ArgumentTypeError(f"must end in .toml or .png, unlike '{text}'")
    return file_path(text)


def _scale(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a positive number such as 0.5 or 2, not '{text}'")


def add_track_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("track", metavar="TRACK", help="a name, a file (.toml, a session or a map), a share code, random or daily")
    add("--out", type=_out, metavar="FILE", help="save the track as .toml, or its map as .png")
    add("--scale", type=_scale, default=1.0, metavar="X", help="multiply its size; the road's width stays")
    add("--name", help="rename it")
    add("--theme", type=str.lower, choices=THEMES)
    add("--width", type=whole(NARROWEST_DM // PER_METRE, WIDEST_DM // PER_METRE), metavar="METRES", help="of the road")
    add("--seed", type=whole(0, 2**64 - 1), metavar="N", help="which random track; default: a new one")
    add("--keep", action="store_true", help="add it to your tracks, for the menu and for --track NAME")
