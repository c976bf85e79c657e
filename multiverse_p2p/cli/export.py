"""`export`: a replay as a video."""

from argparse import Namespace
from typing import Any

from tqdm import tqdm

from ..matches.facts.report import MatchReport
from ..matches.loops.viewer import ReplayMatch
from ..matches.saved.recording import open_replay
from ..system.errors import MultiverseError, UsageError
from ..system.files import check_writable
from ..system.fixed import TICK_RATE
from ..ui import console
from ..ui.film import Film, frames_of
from ..ui.video import FORMATS, write_video
from ..worlds.angles import Angle
from ..worlds.loading import race_in


def _seats(wanted: str, seats: int) -> tuple[int, ...]:
    if wanted in ("all", "both"):
        return tuple(range(seats if wanted == "all" else min(seats, 2)))
    if int(wanted) >= seats:
        raise MultiverseError(f"there is no seat {wanted} in this replay; its seats go from 0 to {seats - 1}")
    return (int(wanted),)


def run(args: Namespace, report: dict[str, Any]) -> None:
    check_writable(args.video, "the video")
    if args.video.exists() and not args.overwrite:
        raise MultiverseError(f"{args.video} already exists; choose another name, or give --overwrite")
    replay, world = open_replay(args.file, args.world, args.backend, patient=True)
    angle = Angle[args.camera.upper()]
    if angle is not Angle.CHASE and not world.abilities.cameras:
        raise UsageError(f"--camera {args.camera} needs another world: '{world.bundle.name}' has only the chase camera")
    kind = FORMATS[args.video.suffix.lower()]
    first = max(replay.first, round(min(args.start * TICK_RATE, replay.ticks + 1)))
    last = replay.ticks if args.end is None else round(min(args.end * TICK_RATE, replay.ticks))
    if first > last:
        raise MultiverseError(
            f"there is nothing between --from and --to: the replay lasts {replay.ticks / TICK_RATE:.1f} s"
        )
    match = ReplayMatch(race_in(world), MatchReport(), replay, paced=False, announce=console.announce)
    match.seats = _seats(args.seat, replay.seats)
    film = Film(
        world, args.height or kind.height, len(match.seats), hud=not args.no_hud, plain=args.plain, sound=kind.has_sound
    )

    ticks = range(first, last + 1, kind.every)
    with tqdm(desc="export", total=len(ticks), unit="frame", disable=None) as bar:
        frames = frames_of(match, film, ticks, bar.update, angle)
        report["frames"] = write_video(args.video, kind, frames, film.soundtrack)
    print(f"{report['frames']} frames are in {args.video}")
