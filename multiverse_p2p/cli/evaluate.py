"""`evaluate`: the integer world's figures, closed loop, against the reference racer."""

from argparse import Namespace
from typing import Any

from ..lab.evaluation import SECTIONS
from ..system.errors import MultiverseError
from ..worlds.bundle import GAME_WORLD
from ..worlds.loading import load_world
from .tables import print_table

_QUICK_SHARE = 0.1


def run(args: Namespace, report: dict[str, Any]) -> None:
    world = load_world(args.world or GAME_WORLD, args.backend)
    bundle = world.bundle
    if bundle.kind not in SECTIONS:
        raise MultiverseError(
            f"'{bundle.name}' has no cars to set against the reference racer's; "
            "`train` shows how long a frames-only world follows its footage"
        )
    share = _QUICK_SHARE if args.quick else 1.0
    report |= {"world": bundle.identity, "backend": world.backend.name, "seed": args.seed, "quick": args.quick}
    print(f"{bundle.name} ({bundle.identity}), seed {args.seed}" + (", quick runs" if args.quick else ""))
    for key, section in SECTIONS[bundle.kind]().items():
        report[key] = section.measure(world, args.seed, share)
        print_table(section.title, report[key])
