"""`verify`: a replay at full speed, with no window."""

import contextlib
from argparse import Namespace

from ..matches.facts.report import MatchReport
from ..matches.loops.viewer import ReplayMatch
from ..matches.saved.recording import open_replay
from ..system.errors import MultiverseError
from ..ui import console
from ..worlds.loading import race_in


def run(args: Namespace, report: MatchReport) -> None:
    replay, world = open_replay(args.file, args.world, args.backend)
    report.backend = world.backend.name
    match = ReplayMatch(race_in(world), report, replay, paced=False, announce=console.announce, path=args.file)
    with contextlib.closing(match):
        while not match.done:
            match.pump()
    count = replay.ticks - replay.first
    if replay.outcome is not None:
        print(f"Verified: all {count} checksums match on the {report.backend} back end")
    elif count:
        print(f"The {count} checksums before the cut match on the {report.backend} back end")
    else:
        raise MultiverseError(f"{args.file} was cut short before its first tick, so there is nothing to verify")
