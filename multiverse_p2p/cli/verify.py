"""`verify`: a replay at full speed, with no window."""

import contextlib
from argparse import Namespace

from ..matches.recording import open_replay
from ..matches.report import Report
from ..matches.viewer import ReplayMatch
from ..ui import console
from ..worlds.loading import race_in


def run(args: Namespace, report: Report) -> None:
    replay, world = open_replay(args.file, args.world, args.backend)
    report.backend = world.backend.name
    match = ReplayMatch(race_in(world), report, replay, paced=False, announce=console.announce, path=args.file)
    with contextlib.closing(match):
        while not match.done:
            match.pump()
    print(f"Verified: all {replay.ticks - replay.first} checksums match on the {report.backend} back end")
