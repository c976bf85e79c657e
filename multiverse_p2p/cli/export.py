"""`export`: a replay as a video."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from ..matches.recording import open_replay
from ..matches.report import Report
from ..matches.viewer import ReplayMatch
from ..system.errors import MultiverseError
from ..system.files import check_writable
from ..system.fixed import TICK_RATE, Bytes
from ..ui import console
from ..ui.film import Film
from ..ui.video import FORMATS, write_video
from ..worlds.loading import race_in

_RUN_UP_TICKS = 10 * TICK_RATE  # for the gap, which is measured from where the leader has been


def _seats(wanted: str, seats: int) -> tuple[int, ...]:
    if wanted in ("all", "both"):
        return tuple(range(seats if wanted == "all" else min(seats, 2)))
    if int(wanted) >= seats:
        raise MultiverseError(f"there is no seat {wanted} in this replay; its seats go from 0 to {seats - 1}")
    return (int(wanted),)


def run(args: Namespace, report: dict[str, Any]) -> None:
    if args.video.exists() and not args.overwrite:
        raise MultiverseError(f"{args.video} already exists; choose another name, or give --overwrite")
    if args.video.exists() and args.video.samefile(args.file):
        raise MultiverseError(f"{args.video} is the replay itself; choose another name")
    check_writable(args.video, "the video")
    replay, world = open_replay(args.file, args.world, args.backend, patient=True)
    kind = FORMATS[args.video.suffix.lower()]
    first = max(replay.first, round(args.start * TICK_RATE))
    last = replay.ticks if args.end is None else min(replay.ticks, round(args.end * TICK_RATE))
    if first > last:
        raise MultiverseError(
            f"there is nothing between --from and --to: the replay lasts {replay.ticks / TICK_RATE:.1f} s"
        )
    match = ReplayMatch(race_in(world), Report(), replay, paced=False, announce=console.announce)
    match.seats = _seats(args.seat, replay.seats)
    film = Film(world, args.height or kind.height, len(match.seats), hud=not args.no_hud, plain=args.plain)

    def frames() -> Iterator[Bytes]:
        for tick in range(max(replay.first, first - _RUN_UP_TICKS), first):
            match.seek(tick)
        for tick in tqdm(range(first, last + 1, kind.every), "export", unit="frame", disable=None):
            match.seek(tick)
            yield film.shoot(replace(match.view, playback=None))

    report["frames"] = write_video(args.video, kind, frames())
    print(f"{report['frames']} frames are in {args.video}")
