"""`import`: make a world of a Multiverse checkpoint."""

from argparse import Namespace
from typing import Any

from ..lab.importer import download
from ..lab.importer.spawns import read_spawns
from ..lab.importer.world import write_world
from ..system.files import data_folder, new_folder
from ..system.shell import quoted
from ..worlds.bundle import IMPORTED_WORLD


def run(args: Namespace, report: dict[str, Any]) -> None:
    out = args.out or data_folder() / "worlds" / IMPORTED_WORLD
    with new_folder(out) as folder:
        starts = read_spawns(args.spawns) if args.spawns else download.download_spawns()
        checkpoint = args.checkpoint or download.download_checkpoint()
        print(f"Importing {checkpoint} with {len(starts['start.frames'])} start state(s)", flush=True)
        bundle = write_world(checkpoint, starts, folder)
    print(f"The world {bundle.identity} is in {out}; race it with --world {quoted(args.out or IMPORTED_WORLD)}")
