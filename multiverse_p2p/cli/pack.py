"""`pack`: a world, or a replay with its world, as one file. Also the opening of any pack that a flag names."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from lockstep import read_replay

from ..matches.facts.events import Compiling
from ..matches.saved.recording import SUFFIX as REPLAY_SUFFIX
from ..matches.saved.recording import folder_of_world
from ..system.compiling import watching_compiler
from ..system.errors import MultiverseError, UsageError, WorldError
from ..system.files import MB, check_writable, is_file, replacing, typed_path
from ..system.user_code import names_code
from ..ui import console
from ..worlds.bundle import find_world, name_to_give
from ..worlds.loading import world_names
from ..worlds.packs import SUFFIX, Unpacked, is_pack, open_pack, pack, replay_in


def _folder_of(world: str | Path) -> Path:
    try:
        return find_world(world)
    except WorldError:
        if names_code(str(world)) or world in world_names():
            raise WorldError(f"{world} is code, which no pack holds; send its own files or its package") from None
        raise


def run(args: Namespace, report: dict[str, Any]) -> None:
    path = typed_path(args.what)
    if is_pack(path):
        raise UsageError(f"{path} is a pack already; open it with --world or --replay")
    replay = path if path.suffix.lower() == REPLAY_SUFFIX or is_file(path) else None
    if replay:
        folder = _folder_of(args.world or folder_of_world(replay, read_replay(replay)))
    elif args.world:
        raise UsageError("--world goes with a replay whose world is not installed")
    else:
        folder = _folder_of(args.what)
    out = args.out or Path((replay.stem if replay else folder.resolve().name) + SUFFIX)
    if out.exists() and not args.overwrite:
        raise MultiverseError(f"{out} already exists; choose another --out, or give --overwrite")
    packed = pack(folder, replay)
    check_writable(out, "the pack")
    with replacing(out) as file:
        file.write(packed)
    print(f"{out} has {'the replay and its' if replay else 'the'} world, in {len(packed) / MB:.1f} MB")


def _opened(path: Path) -> Unpacked:
    with watching_compiler(lambda begun: console.announce(Compiling(begun))):
        unpacked = open_pack(path)
    console.announce(unpacked)
    return unpacked


def open_packs(args: Namespace) -> None:
    """Each flag that names a pack comes to name what was in it."""
    flags = vars(args)
    if flags.get("world") and is_pack(args.world):
        args.world = name_to_give(_opened(typed_path(args.world)).folder)
    for flag in ("replay", "file", "ghost"):
        if (given := flags.get(flag)) and is_pack(given):
            path = typed_path(given)
            flags[flag] = type(given)(replay_in(_opened(path), path))
