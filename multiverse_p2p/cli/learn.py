"""`learn`: a world from videos and logs of a racing game."""

import os
from argparse import Namespace
from typing import Any

from ..system.shell import quoted
from .tables import print_table


def run(args: Namespace, report: dict[str, Any]) -> None:
    # torch reads this as it loads. Its threads would otherwise spin, and on a busy machine starve each other.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import cv2

    from ..lab.learn.footage import LogHints
    from ..lab.learn.run import COMPARISON, MAP, Request, learn, learned_world

    earlier = learned_world(args.start) if args.start else None
    request = Request(
        args.folder,
        args.out,
        args.minutes,
        args.threads or cv2.getNumberOfCPUs(),
        LogHints.from_arguments(args),
        earlier,
        args.licence or (earlier.bundle.licence if earlier else Request.licence),
        args.credit or (earlier.bundle.credit if earlier else ""),
        lap_m=args.lap_length,
        held_out=tuple(args.hold_out),
    )
    learn(request, report)
    print_table("The camera", report["camera"])
    print_table("The picture, on frames that it did not learn from", report["picture"])
    print_table("The cars, on driving that it did not learn from", report["driving"])
    print()
    for line in report["advice"]:
        print(line)
    print(f"{args.out / MAP} shows what was filmed, and {args.out / COMPARISON} the model beside the video.")
    print(f"Race in it with --world {quoted(args.out)}")
