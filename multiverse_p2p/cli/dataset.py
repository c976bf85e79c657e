"""`dataset`: record the reference racer."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..lab.circuit.reference.dataset import film, write_dataset
from ..lab.circuit.reference.drivers import drive
from ..lab.circuit.training.presets import Recipe
from ..lab.tour.training.recipe import TourRecipe
from ..system.files import new_folder


def _write_hdf5(args: Namespace) -> None:
    from ..lab.importer.hdf5 import write_clip

    log = drive((args.seed, 0), args.episodes, args.ticks)
    with new_folder(args.out) as folder:
        for number in tqdm(range(args.episodes), "dataset", unit="file"):
            frames = film(log.cars[number], log.controls[number], args.scale)
            write_clip(folder / f"circuit_{number}.hdf5", frames, log.controls[number])


def _record_tour(args: Namespace) -> None:
    from ..lab.tour.dataset import record

    clips = args.episodes or TourRecipe().clips
    record(args.out, clips, args.seed)
    print(f"{clips} clips are in {args.out}")


def run(args: Namespace, report: dict[str, Any]) -> None:
    args.out = args.out or Path("data", args.world)
    if args.world == "tour":
        _record_tour(args)
        return
    args.episodes = args.episodes or Recipe().episodes
    args.ticks = args.ticks or Recipe().episode_ticks
    if args.hdf5:
        _write_hdf5(args)
    else:
        write_dataset(args.out, args.seed, args.episodes, args.ticks, args.scale)
    print(f"{args.episodes} episodes of {args.ticks} ticks are in {args.out}")
