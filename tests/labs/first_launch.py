"""Times `--solo` with an empty cache, until the window shows the race: here, and in another checkout, by turns.

git worktree add ../release 6b08d82
xvfb-run -a python tests/labs/first_launch.py ../release [--runs 3]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# It ends at the first frame of a race whose middle has a picture in it.
LAUNCH = """
import os, sys
import pygame
from multiverse_p2p.cli import main
from multiverse_p2p.ui import stage, window

def watched_flip(self, flip=window.Window.flip):
    flip(self)
    pixels = pygame.surfarray.array3d(self.screen)
    if pixels[:, pixels.shape[1] // 2].mean() > 40:
        os._exit(42)

def watched_run(self, run=stage.Stage.run):
    window.Window.flip = watched_flip
    run(self)

stage.Stage.run = watched_run
sys.exit(main(["--solo"]))
"""


def seconds_to_race(checkout):
    with tempfile.TemporaryDirectory() as folder:
        places = {"MULTIVERSE_P2P_CACHE": f"{folder}/cache", "MULTIVERSE_P2P_HOME": f"{folder}/home"}
        env = os.environ | places | {"PYTHONPATH": str(checkout), "SDL_AUDIODRIVER": "dummy"}
        began = time.monotonic()
        status = subprocess.run([sys.executable, "-c", LAUNCH], cwd=checkout, env=env, timeout=600).returncode
        assert status == 42, f"{checkout} showed no race"
        return time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    ratios = []
    for _ in range(args.runs):
        ours, theirs = seconds_to_race(ROOT), seconds_to_race(args.other.absolute())
        ratios.append(ours / theirs)
        print(f"here {ours:.1f} s, there {theirs:.1f} s: {ratios[-1]:.2f}", flush=True)
    print(f"the median is {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
