"""`evaluate`: the integer world's figures, closed loop, against the reference racer."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from ..lab.checks import exactness
from ..lab.circuit.evaluation import driving, picture, upsampled
from ..system.errors import MultiverseError
from ..worlds.bundle import DEFAULT_WORLD
from ..worlds.circuit.world import GuidedWorld
from ..worlds.loading import load_world
from .tables import print_table


def run(args: Namespace, report: dict[str, Any]) -> None:
    world, seed = load_world(args.world or DEFAULT_WORLD, args.backend), args.seed
    if not isinstance(world, GuidedWorld):
        raise MultiverseError(
            f"'{world.bundle.name}' has no cars to set against the reference racer's; "
            "`train` shows how long a frames-only world follows its footage"
        )
    share = 0.1 if args.quick else 1.0
    report |= {"world": world.bundle.identity, "backend": world.backend.name, "seed": seed, "quick": args.quick}
    sections: dict[str, tuple[str, Callable[[GuidedWorld, int, float], dict[str, Any]]]] = {
        "picture": ("Picture, in dB against the reference renderer", picture.long_race),
        "upsampled": ("Picture on screen, in dB at 192 x 256", upsampled.measure),
        "ablations": ("What the U-Net adds, in dB", picture.ablations),
        "driving": ("Driving", driving.measure),
        "idle": ("Standing on the grid", picture.idle),
        "shimmer": ("Mean change in a tick while standing, in levels", upsampled.shimmer),
        "exactness": ("Ticks with the NumPy reference's checksum", exactness.measure),
    }
    print(f"{world.bundle.name} ({world.bundle.identity}), seed {seed}" + (", quick runs" if args.quick else ""))
    for key, (title, measure) in sections.items():
        report[key] = measure(world, seed, share)
        print_table(title, report[key])
