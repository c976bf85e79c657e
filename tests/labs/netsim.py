"""Seeded evenings of a toy game on a simulated network. One seed picks the seats, every link and every fault.

    python tests/labs/netsim.py 10000          # seeds 0 to 9,999
    python tests/labs/netsim.py 1 --first 73   # one of them again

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
from netsim_evening import Evening
from netsim_stories import STORIES


def play(seed, story_name=None):
    """Returns the story's name, the seats, and how many matches it had."""
    tales = [tale for tale in STORIES if story_name in (None, tale.__name__)]
    tale = tales[seed % len(tales)]
    evening = Evening(seed, tale)
    try:
        tale(evening)
        return tale.__name__, evening.seats, evening.check()
    except Exception as error:
        raise AssertionError(f"seed {seed} ({tale.__name__}, {evening.seats} seats) failed: {error!r}") from error


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seeds", type=int)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--story", choices=sorted({tale.__name__ for tale in STORIES}), help="default: all, in turn")
    args = parser.parse_args()
    matches = collections.Counter()
    failures = 0
    for seed in range(args.first, args.first + args.seeds):
        try:
            _, seats, count = play(seed, args.story)
            matches[seats] += count
        except AssertionError as error:
            failures += 1
            print(error, flush=True)
        if (seed + 1) % 500 == 0:
            print(f"through seed {seed}: {matches.total()} matches, {failures} failures", flush=True)
    print(f"{args.seeds - failures} of {args.seeds} seeds passed, in {time.process_time():.0f} s of CPU")
    print(f"{matches.total()} matches; by seats, {dict(sorted(matches.items()))}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
