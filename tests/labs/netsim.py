"""Seeded evenings of a toy game on a simulated network. One seed picks the seats, every link and every fault.

    python tests/labs/netsim.py 10000          # seeds 0 to 9,999
    python tests/labs/netsim.py 1 --first 73   # one of them again
    python tests/labs/netsim.py 1000 --heirs   # rooms that outlive their hosts

Whatever goes wrong, every peer must end, on a state of a straight run of the host's log, and no two may name
different winners. Each story also says what more must hold.
"""

import argparse
import collections
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lockstep"))
import netsim_heirs
from netsim_evening import Evening
from netsim_stories import STORIES

ALL_STORIES = STORIES + netsim_heirs.STORIES


def play(seed, story_name=None, stories=STORIES):
    """Returns the story's name, the evening, and how many matches it had."""
    tales = [tale for tale in ALL_STORIES if tale.__name__ == story_name] or stories
    tale = tales[seed % len(tales)]
    evening = getattr(tale, "evening", Evening)(seed, tale)
    try:
        tale(evening)
        return tale.__name__, evening, evening.check()
    except Exception as error:
        raise AssertionError(f"seed {seed} ({tale.__name__}, {evening.seats} seats) failed: {error!r}") from error


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seeds", type=int)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument(
        "--story", choices=sorted({tale.__name__ for tale in ALL_STORIES}), help="default: all, in turn"
    )
    parser.add_argument("--heirs", action="store_true", help="the stories of netsim_heirs.py")
    args = parser.parse_args()
    matches = collections.Counter()
    failures = majorities = changes = 0
    for seed in range(args.first, args.first + args.seeds):
        try:
            _, evening, count = play(seed, args.story, netsim_heirs.STORIES if args.heirs else STORIES)
            matches[evening.seats] += count
            majorities += getattr(evening, "majorities", 0)
            changes += max(node.peer.room.migrations for node in evening.everyone if node.peer.room)
        except AssertionError as error:
            failures += 1
            print(error, flush=True)
        if (seed + 1) % 500 == 0:
            print(f"through seed {seed}: {matches.total()} matches, {failures} failures", flush=True)
    print(f"{args.seeds - failures} of {args.seeds} seeds passed, in {time.process_time():.0f} s of CPU")
    print(f"{matches.total()} matches; by seats, {dict(sorted(matches.items()))}")
    print(f"{changes} changes of host; {majorities} matches that a connected majority had to finish")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
