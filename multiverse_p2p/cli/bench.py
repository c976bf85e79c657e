"""`bench`: where a tick's time goes, with the ratios that matter, all from one run."""

import pkgutil
from argparse import Namespace
from typing import Any

from ..lab.checks import speed
from ..system.errors import MultiverseError
from ..worlds.bundle import GAME_WORLD
from ..worlds.loading import load_world
from ..worlds.registry import CODE, TOUR
from ..worlds.world import AnyWorld
from .tables import print_table

_OWN_TIMINGS = {TOUR: "multiverse_p2p.lab.tour.speed:parts"}  # a kind may add some, and needs none


def _exact_ratios(world: AnyWorld, times: dict[str, dict[str, float]], report: dict[str, Any]) -> dict[str, float]:
    rows, share = speed.yardsticks(world, max(2, report["ticks"] // 15))
    report["yardsticks"] = rows
    print_table("The same network in other forms, and this core's peak", rows)
    ratios = {"whole step / network": times[speed.WHOLE]["p50_ms"] / times[speed.NETWORK]["p50_ms"]}
    if deepest := times.get(f"rollback of {speed.MOST_ROLLBACK_TICKS} ticks"):
        rerun = "predictions" if world.abilities.predicts else "steps"
        ratios[f"{speed.MOST_ROLLBACK_TICKS} {rerun} / tick"] = deepest["share_of_tick"]
    for name in (speed.FLOAT_TORCH, speed.FLOAT_ONNX):
        if name in rows:
            ratios[f"{name} / network"] = rows[name]["p50_ms"] / rows[speed.OURS]["p50_ms"]
        else:
            print(f"\nThere is no {name} to compare with; it comes with the extra [torch].")
    return ratios | {"network's share of the peak": share}


def run(args: Namespace, report: dict[str, Any]) -> None:
    world = load_world(args.world or GAME_WORLD, args.backend)
    if world.bundle.kind == CODE:
        raise MultiverseError(f"bench knows only our worlds; `doctor --world` times {world.bundle.name}")
    ticks = args.ticks or (1200 if world.abilities.exact else 3)
    report |= {
        "world": world.bundle.identity,
        "backend": world.backend.name,
        "compiled": world.compiled,
        "ticks": ticks,
    }
    times = speed.step_times(world, ticks)
    report["times"] = times
    print_table(f"The world '{world.bundle.name}' on the {world.backend.name} back end, {ticks} ticks", times)
    if world.abilities.exact:
        report["ratios"] = _exact_ratios(world, times, report)
    else:
        from ..lab.importer.speed import against_torch

        report["yardsticks"], report["ratios"] = against_torch(world, ticks)
        print_table("A whole tick: the step, then the upsampler", report["yardsticks"])
    if world.abilities.predicts:
        from ..lab.checks.frame import online_frame

        timings = [online_frame(world, ticks)]
        if world.bundle.kind in _OWN_TIMINGS:
            timings.append(pkgutil.resolve_name(_OWN_TIMINGS[world.bundle.kind])(world, ticks))
        rows = {name: row for timing in timings for name, row in timing.rows.items()}
        report["times"] |= rows
        report["ratios"] |= {name: ratio for timing in timings for name, ratio in timing.ratios.items()}
        print_table("A frame of a race, and its parts", rows)
    print_table("Ratios", report["ratios"])
