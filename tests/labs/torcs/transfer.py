"""A learned world's hard bot laps that world, and then TORCS itself. The two times must be within 5%.

PYTHONPATH=tests/labs xvfb-run -a python tests/labs/torcs/transfer.py speedway
"""

import argparse
import sys

import numpy as np
from film import log_row
from game import Torcs
from learned_driving import load_driving

from multiverse_p2p import Controls
from multiverse_p2p.drivers.learned.bot import LearnedBot
from multiverse_p2p.lab.learn.handling.scoring import flying_lap
from multiverse_p2p.system.fixed import TICK_RATE
from multiverse_p2p.worlds.state import SUBTICKS

FPS = 50
POSE = ("x", "y", "z", "yaw", "pitch", "roll")
MOST_DIFFERENCE = 0.05


def play(game, driving, drivers, seconds):
    """Yields each frame's field and log rows. The drivers see the game's cars as the learned world's, at its rate."""
    field = driving.start(0, 999, 2)
    logged = np.zeros((2, 3))
    before = None
    for frame in range(round(seconds * FPS)):
        rows = [log_row(frame / FPS, matrix, (0, 0, 0)) for matrix in game.obs["car_to_world"].astype(float)]
        poses = np.array([[row[name] for name in POSE] for row in rows])
        if (late := frame - field.tick * FPS / TICK_RATE) >= 0:
            moved = 0 if before is None else poses - before
            moved = np.where(np.arange(6) == 3, (moved + np.pi) % (2 * np.pi) - np.pi, moved)
            field = driving.posed(field, poses - late * moved, logged)
            logged = driving.logged(field, [driver(field) for driver in drivers])
        before = poses
        yield field, np.column_stack([np.full(2, frame / FPS), poses, logged])
        game.step(logged * (1, 1, -1), draw=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("world")
    parser.add_argument("--track", default="road/g-track-1")
    parser.add_argument("--cars", nargs=2, default=("car1-trb1", "car7-trb1"))
    options = parser.parse_args()
    driving = load_driving(options.world)
    learned = flying_lap(driving, LearnedBot(driving, 0).drive).seconds

    # The second car sets off later, so as to stay out of the way.
    bot, follower = LearnedBot(driving, 0), LearnedBot(driving, 1)
    drivers = bot.drive, lambda field: follower.drive(field) if field.tick > 15 * TICK_RATE else Controls()
    with Torcs(options.track, options.cars, (48, 64), FPS, effects=False) as game:
        for field, _ in play(game, driving, drivers, 5 * learned):
            if field.standings[0].lap == 2:
                real = field.standings[0].last_lap / SUBTICKS / TICK_RATE
                print(f"learned world {learned:.2f} s, TORCS {real:.2f} s: {real / learned - 1:+.1%}")
                return abs(real / learned - 1) > MOST_DIFFERENCE
    return "the bot did not finish two laps of TORCS"


if __name__ == "__main__":
    sys.exit(main())
