"""The files that flags name to be written. None may destroy another."""

import contextlib
import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from ..matches.facts.events import EarlierFileMoved
from ..matches.saved.ghost import BEST, NONE
from ..matches.setup.settings import settings_path
from ..system.errors import MultiverseError, UsageError, cause
from ..system.files import is_file, is_same_file, read_at_most, real_path, set_aside, typed_path
from ..tracks.importing import READERS
from ..ui import console
from ..worlds.bundle import is_part_of_a_world

# Each command's report has one of these, or is empty.
_REPORT_KEYS = {"end_reason", "error", "frames", "machine", "quick", "compiled", "advice"}
_GHOST = "the ghost's replay"


def _written(args: Namespace) -> dict[str, Path]:
    paths = {"--report": "report", "--record": "record", "the video": "video"}
    return {name: path for name, flag in paths.items() if (path := getattr(args, flag, None))}


def _read(args: Namespace) -> Iterator[tuple[str, Path]]:
    flags = vars(args)
    yield "your settings file", settings_path()
    if replay := flags.get("file") or flags.get("replay"):
        yield "the replay itself", replay
    if flags.get("ghost") not in (None, BEST, NONE):
        yield _GHOST, typed_path(args.ghost)
    if (track := typed_path((flags.get("track") or "").strip())).suffix.lower() in READERS:
        yield "the track", track
    if ":" in (driver := flags.get("driver") or ""):
        yield "the driver", Path(driver.rpartition(":")[0].removesuffix(".py") + ".py")


def check_outputs(args: Namespace) -> None:
    """A ghost is read before the race, and then steps aside like any other file, so --record may name it."""
    others = list(_read(args))
    for name, path in _written(args).items():
        if is_part_of_a_world(real_path(path)):
            raise UsageError(f"{name} {path} is part of a world; choose another name")
        for what, other in others:
            if is_same_file(path, other) and (name, what) != ("--record", _GHOST) and str(path) != os.devnull:
                raise UsageError(f"{name} {path} is {what}; choose another name")
        others.append((f"also given to {name}", path))


def make_room(path: Path) -> None:
    if earlier := set_aside(path):
        console.announce(EarlierFileMoved(was=path, now=earlier))


def _is_a_report(path: Path) -> bool:
    try:
        content = json.loads(read_at_most(path))
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(content, dict) and (not content or not _REPORT_KEYS.isdisjoint(content))


def _our_stream(path: Path) -> TextIO | None:
    """For /dev/stdout and its like."""
    for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return stream
    return None


def write_report(path: Path, figures: dict[str, Any]) -> None:
    """It replaces an earlier report. Any other file steps aside."""
    text = json.dumps(figures, indent=1) + "\n"
    if stream := _our_stream(path):
        stream.write(text)  # after the lines that are still on their way
        return
    try:
        if is_file(path) and not _is_a_report(path):
            make_room(path)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise MultiverseError(f"cannot write the report to {path}: {cause(error)}") from error
