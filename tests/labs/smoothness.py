"""Times the real window: frames a second, the wait from a key to its frame, memory, and the cost of standing idle.

    xvfb-run -a python tests/labs/smoothness.py race|menu|room [--world NAME] [--picture plain] [--seconds 20]

In a race, the brake key is posted to SDL's queue at random moments. The wait ends once the first frame that was
painted with the brake on has been handed to the display.
"""

import argparse
import random
import statistics
import threading
import time

import psutil
import pygame

from lockstep import Address
from multiverse_p2p.matches.facts.choices import Choices
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.setup.plan import Plan
from multiverse_p2p.matches.setup.settings import Settings
from multiverse_p2p.ui import app, stage, window

SETTLING_S = 8


def post(kind, key):
    pygame.event.post(pygame.Event(kind, key=key, mod=0, scancode=0, unicode=""))


def race(seconds):
    frames = []  # when each new one was shown, and whether it had our brake on
    draw = stage.Stage._draw

    def noted(self):
        before = self._drawn.view
        draw(self)
        state = self._drawn.view.state
        if state.tick and before and state is not before.state:
            frames.append((time.perf_counter(), state.field.controls[0, 1] > 0))

    stage.Stage._draw = noted
    while not frames:
        time.sleep(0.1)
    post(pygame.KEYDOWN, pygame.K_UP)
    time.sleep(3)
    began = time.perf_counter()
    presses = []
    while time.perf_counter() < began + seconds:
        presses.append(time.perf_counter())
        post(pygame.KEYDOWN, pygame.K_DOWN)
        time.sleep(0.08)
        post(pygame.KEYUP, pygame.K_DOWN)
        time.sleep(random.uniform(0.15, 0.3))
    waits = [next(at for at, braking in frames if braking and at > pressed) - pressed for pressed in presses[:-1]]
    shown = [at for at, _ in frames if at > began]
    print(f"{(len(shown) - 1) / (shown[-1] - shown[0]):.1f} frames a second")
    print(f"key to frame: median {statistics.median(waits) * 1000:.0f} ms, longest {max(waits) * 1000:.0f} ms")


def idle(seconds):
    shown = threading.Event()
    flip = window.Window.flip
    window.Window.flip = lambda self: (flip(self), shown.set())
    shown.wait()
    time.sleep(SETTLING_S + app._AWAKE_S)
    began = time.process_time()
    time.sleep(seconds)
    print(f"{(time.process_time() - began) / seconds:.1%} of a core")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["race", "menu", "room"])
    parser.add_argument("--world", default="tour")
    parser.add_argument("--picture", default="auto")
    parser.add_argument("--seconds", type=float, default=20)
    args = parser.parse_args()
    plan = {
        "race": Plan("solo", world=args.world, choices=Choices(seats=4 if args.world == "tour" else 2)),
        "menu": Plan(world=args.world),
        "room": Plan("host", world=args.world, address=Address("127.0.0.1", 0)),
    }[args.what]
    stop = threading.Event()
    report = MatchReport()

    def measure():
        try:
            (race if args.what == "race" else idle)(args.seconds)
            print(f"{psutil.Process().memory_info().rss / 1e6:.0f} MB")
        finally:
            stop.set()

    threading.Thread(target=measure, daemon=True).start()
    app.run_window(plan, Settings(f"picture = {args.picture}"), report, stop)
    if args.what == "race":
        print(f"the picture was {report.picture}")


if __name__ == "__main__":
    main()
