"""`evaluate`: the integer world's figures, closed loop, against the reference racer or against footage."""

from argparse import Namespace
from typing import Any

from ..lab.evaluation import SECTIONS
from ..system.errors import MultiverseError, UsageError
from ..worlds.bundle import GAME_WORLD
from ..worlds.loading import load_world
from ..worlds.registry import LEARNED
from ..worlds.world import AnyWorld
from .tables import print_table

_QUICK_SHARE = 0.1
_FOOTAGE_TITLES = {"picture": "Picture, against the video", "driving": "Driving", "offsets_s": "Offsets of the logs"}


def _against_footage(world: AnyWorld, args: Namespace, share: float) -> dict[str, dict[str, Any]]:
    name = world.bundle.name
    if world.bundle.kind != LEARNED:
        raise UsageError(f"--data is for a world that `learn` made, and '{name}' is not one")
    if not args.data:
        raise UsageError(f"'{name}' was learned from footage, so give other footage of its game with --data FOLDER")
    from ..lab.learn.evaluation import against_footage
    from ..lab.learn.footage import LogHints

    return against_footage(world, args.data, LogHints.from_arguments(args), share)


def run(args: Namespace, report: dict[str, Any]) -> None:
    world = load_world(args.world or GAME_WORLD, args.backend)
    bundle = world.bundle
    if bundle.kind not in SECTIONS and not args.data:
        raise MultiverseError(
            f"'{bundle.name}' has no cars to set against the reference racer's; "
            "`train` shows how long a frames-only world follows its footage"
        )
    share = _QUICK_SHARE if args.quick else 1.0
    report |= {"world": bundle.identity, "backend": world.backend.name, "seed": args.seed, "quick": args.quick}
    print(f"{bundle.name} ({bundle.identity}), seed {args.seed}" + (", quick runs" if args.quick else ""))
    if bundle.kind == LEARNED or args.data:
        for key, figures in _against_footage(world, args, share).items():
            report[key] = figures
            print_table(_FOOTAGE_TITLES[key], figures)
    for key, section in SECTIONS[bundle.kind]().items():
        report[key] = section.measure(world, args.seed, share)
        print_table(section.title, report[key])
