"""`verify`: a replay at full speed, with no window."""

import contextlib
from argparse import Namespace

from ..backends import race_in
from ..client.match import Report
from ..client.recording import open_replay
from ..client.viewer import ReplayMatch


def run(args: Namespace, report: Report) -> None:
    replay, world = open_replay(args.file, args.world, args.backend)
    report.backend = world.backend.name
    with contextlib.closing(ReplayMatch(race_in(world), report, replay, paced=False)) as match:
        while not match.done:
            match.pump()
    print(f"Verified: all {replay.ticks - replay.first} checksums match on the {report.backend} back end")
