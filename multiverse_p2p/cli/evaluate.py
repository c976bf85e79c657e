"""`evaluate`: the integer world's figures, closed loop, against the reference racer."""

from argparse import Namespace
from typing import Any

from ..backends import load_world
from ..evaluation import driving, exactness, picture
from ..world.bundle import DEFAULT_WORLD
from .tables import print_table


def run(args: Namespace, report: dict[str, Any]) -> None:
    world, seed = load_world(args.world or DEFAULT_WORLD, args.backend), args.seed
    share = 0.1 if args.quick else 1.0
    report |= {"world": world.bundle.identity, "backend": world.backend.name, "seed": seed, "quick": args.quick}
    sections = {
        "picture": ("Picture, in dB against the reference renderer", picture.long_race),
        "ablations": ("What the U-Net adds, in dB", picture.ablations),
        "driving": ("Driving", driving.measure),
        "idle": ("Standing on the grid", picture.idle),
        "exactness": ("Ticks with the NumPy reference's checksum", exactness.measure),
    }
    print(f"{world.bundle.name} ({world.bundle.identity}), seed {seed}" + (", quick runs" if args.quick else ""))
    for key, (title, measure) in sections.items():
        report[key] = measure(world, seed, share)
        print_table(title, report[key])
