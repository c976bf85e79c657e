"""What the parsers share: one-line errors, and the kinds of value."""

import argparse
import contextlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from lockstep import plain

from ...backends.programs import BACKEND_NAMES
from ...system.files import typed_path
from ...worlds.bundle import GAME_WORLD
from ...worlds.packs import SUFFIX, is_pack

_MOST_MINUTES = 10_000


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"multiverse-p2p: {plain(message, 2_000)} (see --help)\n")


def whole(low: int, high: int = 2**31 - 1) -> Callable[[str], int]:
    def convert(text: str) -> int:
        try:
            if low <= int(text) <= high:
                return int(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high}, not '{text}'")

    return convert


def file_path(text: str) -> Path:
    if "\0" in text:
        raise argparse.ArgumentTypeError("no file's name has a NUL in it")
    return typed_path(text)


def video_path(text: str) -> Path:
    if not text.lower().endswith((".mp4", ".gif")) or not file_path(text).suffix:
        raise argparse.ArgumentTypeError(f"must end in .mp4 or .gif, unlike '{text}'")
    return file_path(text)


def pack_path(text: str) -> Path:
    """It gets the ending by which a pack is known."""
    return file_path(text if is_pack(text) else text + SUFFIX)


def seconds(text: str) -> float:
    """Also as the HUD writes them: 1:23.4."""
    minutes, _, rest = text.rpartition(":")
    try:
        total = 60 * int(minutes or 0) + float(rest)
        if 0 <= total < math.inf:
            return total
    except (ValueError, OverflowError):
        pass
    raise argparse.ArgumentTypeError(f"must be a time such as 83.5 or 1:23.5, not '{text}'")


def minutes(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= _MOST_MINUTES:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number of minutes above 0 and up to {_MOST_MINUTES}, not '{text}'")


def add_world(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--world",
        metavar="NAME_OR_FOLDER",
        help=f"or a pack, or MODULE:NAME; default: {GAME_WORLD}, or the host's or the replay's",
    )
    parser.add_argument("--backend", choices=BACKEND_NAMES, default="auto", help="cpu is ONNX Runtime")
    parser.add_argument(
        "--report", type=file_path, metavar="FILE", help="write the figures as JSON, also after a failure"
    )
