"""Presets: lists of changes with a name. A player's own are in one JSON file."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from lockstep import plain

from ...language.spelling import folded
from ...system.errors import MultiverseError, cause
from ...system.files import data_folder, is_file, read_at_most, replacing
from ...system.locks import sole_writer
from ...worlds.changes import MOST_AT_ONCE, Change

Presets = dict[str, tuple[Change, ...]]
BUILT_IN: Presets = {
    "Normal": (Change("rules", "normal"),),
    "Ice": (Change("grip", 0.35),),
    "Drift": (Change("grip", 0.6), Change("power", 1.3)),
    "No contact": (Change("contact", False),),
    "Bumper cars": (Change("bounce", 3),),
    "Catch-up": (Change("power", 0.8, "leader"), Change("power", 1.4, "last"), Change("slipstream", 2)),
}
LONGEST_NAME = 24


def _path() -> Path:
    return data_folder() / "presets.json"


def key_of(name: str) -> str:
    """Names that differ only in case, accents, spaces and punctuation are one."""
    return "".join(filter(str.isalnum, folded(name)))


def own_presets() -> Presets:
    path = _path()
    if not is_file(path):
        return {}
    try:
        saved = dict(json.loads(read_at_most(path)))
        presets = {
            plain(name, LONGEST_NAME): tuple(Change(**one) for one in changes) for name, changes in saved.items()
        }
        if not all(key_of(name) and 1 <= len(changes) <= MOST_AT_ONCE for name, changes in presets.items()):
            raise ValueError(f"a preset has a name, and 1 to {MOST_AT_ONCE} changes")
    except OSError as error:
        raise MultiverseError(f"your presets in {path} cannot be read: {cause(error)}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise MultiverseError(f"your presets in {path} cannot be read: {plain(error)}") from error
    return presets


def find_preset(name: str, presets: Presets) -> tuple[Change, ...]:
    """Empty if there is none of that name."""
    return next((changes for known, changes in presets.items() if key_of(known) == key_of(name)), ())


def save_preset(name: str, changes: Sequence[Change]) -> None:
    """In place of any of that name. With no changes, it is forgotten. A file that cannot be read is left alone."""
    name = plain(" ".join(name.split()), LONGEST_NAME)
    if not key_of(name) or find_preset(name, BUILT_IN):
        raise MultiverseError(f"a preset needs a name of its own, with a letter or digit in it, not '{name}'")
    with sole_writer(data_folder()):
        presets = {known: kept for known, kept in own_presets().items() if key_of(known) != key_of(name)}
        if changes:
            presets[name] = tuple(changes)
        saved = {known: list(map(asdict, kept)) for known, kept in presets.items()}
        with replacing(_path()) as file:
            file.write(json.dumps(saved, indent=1, ensure_ascii=False).encode())
