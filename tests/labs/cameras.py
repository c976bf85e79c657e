"""Scores the tour's picture from each camera against the reference renderer's, on generated tracks.

python tests/labs/cameras.py
"""

import sys
from collections import deque
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import numpy as np

from multiverse_p2p import Conditions, load_track, load_world, make_bot
from multiverse_p2p.lab.tour.renderer.render import render
from multiverse_p2p.lab.tour.renderer.smoke import LIFE_TICKS
from multiverse_p2p.worlds.angles import Angle
from multiverse_p2p.worlds.painter import Quality
from multiverse_p2p.worlds.tour.angles import camera_at
from multiverse_p2p.worlds.tour.sampler import moment_of

SEAT = 2
SCORED_TICKS = (150, 260, 370, 480)


def squared_errors(world, states):
    """Of the last state, by angle and by whether the camera has only just been cut to."""
    field = states[-1].field
    history = [moment_of(state.field).traffic for state in states]
    for angle in Angle:
        seen = history[-1]._replace(cameras={SEAT: camera_at(field, SEAT, angle)})
        wanted = render([*history[:-1], seen], SEAT, field.sky).picture.astype(float)
        for is_cut in (False,) if angle is Angle.CHASE else (False, True):
            painter = world.painter()
            for state in states[-8:]:
                painter.aim({} if is_cut and state is not states[-1] else {SEAT: angle})
                (picture,) = painter.paint(state, [SEAT], Quality.PLAIN)
            yield (angle, is_cut), ((picture - wanted) ** 2).mean()


def main():
    world = load_world("tour", backend="cpu")
    errors = {}
    for seed, sky in enumerate(product(("clear", "rain", "fog"), ("day", "dusk", "night"))):
        states = deque([world.start(seed, 3, 4, load_track("random", 7000 + seed), Conditions(*sky))], LIFE_TICKS)
        bots = [make_bot(world, seat) for seat in range(4)]
        while states[-1].tick < SCORED_TICKS[-1]:
            states.append(world.predict(states[-1], [bot(states[-1]) for bot in bots]))
            if states[-1].tick in SCORED_TICKS:
                for shot, error in squared_errors(world, list(states)):
                    errors.setdefault(shot, []).append(error)
    for (angle, is_cut), found in errors.items():
        pooled, worst = (10 * np.log10(255**2 / error) for error in (np.mean(found), max(found)))
        name = angle.name.lower() + ", at a cut" * is_cut
        print(f"{name:22}{pooled:.1f} dB over {len(found)} frames; the worst has {worst:.1f}")


if __name__ == "__main__":
    main()
