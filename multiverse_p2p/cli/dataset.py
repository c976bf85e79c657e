"""`dataset`: record the reference racer."""

from argparse import Namespace
from typing import Any

from ..reference.dataset import write_dataset


def run(args: Namespace, report: dict[str, Any]) -> None:
    write_dataset(args.out, args.seed, args.episodes, args.ticks, args.scale)
    print(f"{args.episodes} episodes of {args.ticks} ticks are in {args.out}")
