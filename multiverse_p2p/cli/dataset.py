"""`dataset`: record the reference racer."""

from argparse import Namespace
from typing import Any

from tqdm import tqdm

from ..lab.circuit.reference.dataset import film, write_dataset
from ..lab.circuit.reference.drivers import drive
from ..system.files import new_folder


def _write_hdf5(args: Namespace) -> None:
    from ..lab.importer.hdf5 import write_clip

    log = drive((args.seed, 0), args.episodes, args.ticks)
    with new_folder(args.out) as folder:
        for number in tqdm(range(args.episodes), "dataset", unit="file"):
            frames = film(log.cars[number], log.controls[number], args.scale)
            write_clip(folder / f"circuit_{number}.hdf5", frames, log.controls[number])


def run(args: Namespace, report: dict[str, Any]) -> None:
    if args.hdf5:
        _write_hdf5(args)
    else:
        write_dataset(args.out, args.seed, args.episodes, args.ticks, args.scale)
    print(f"{args.episodes} episodes of {args.ticks} ticks are in {args.out}")
