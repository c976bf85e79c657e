"""`bench`'s online frame in two checkouts, taking turns ten frames at a time, by the CPU time of the thread.

python tests/labs/frame_cost.py OTHER_CHECKOUT
"""

import importlib
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FRAMES, TURN = 600, 10


def take_turns():
    """In either checkout. It prints each turn's times, and waits for a line before the next."""
    from multiverse_p2p import load_world
    from multiverse_p2p.lab.checks.speed import Stopwatch

    times_s = []

    def timing(self, name, work):
        def timed(*arguments):
            if len(times_s) % TURN == 0:
                print(*times_s[-TURN:], flush=True)
                if not sys.stdin.readline():
                    sys.exit()
            began = time.thread_time()
            work(*arguments)
            times_s.append(time.thread_time() - began)

        return timed

    Stopwatch.timing = timing
    is_release = not Path("multiverse_p2p/lab/checks/frame.py").exists()
    module = importlib.import_module("multiverse_p2p.lab." + ("tour.speed" if is_release else "checks.frame"))
    module.online_frame(load_world("tour", "cpu"), FRAMES + 1)


def main(other):
    checkouts = [Path(other).resolve(), ROOT]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    command = [sys.executable, __file__, "--child"]
    children = [
        subprocess.Popen(command, cwd=at, env=os.environ | {"PYTHONPATH": str(at)}, **pipes) for at in checkouts
    ]
    times_s = [[], []]
    for child in children:
        child.stdout.readline()
    for _ in range(FRAMES // TURN):
        for child, own in zip(children, times_s, strict=True):
            child.stdin.write("\n")
            own += map(float, child.stdout.readline().split())
    for child in children:
        child.communicate()
    theirs, ours = (statistics.median(own) * 1000 for own in times_s)
    print(f"there {theirs:.1f} ms, here {ours:.1f} ms: {ours / theirs:.3f}")


if __name__ == "__main__":
    take_turns() if sys.argv[1] == "--child" else main(sys.argv[1])
