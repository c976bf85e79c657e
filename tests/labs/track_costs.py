"""What a long track costs: getting it ready, and a step on it against a step on a track of 700 m.

python tests/labs/track_costs.py TRACK

Times are this thread's CPU time, and the two races take turns, so that other load spoils the ratio little.
"""

import dataclasses
import sys
import time
import tracemalloc

from multiverse_p2p import load_track, load_world, make_bot

SAMPLES = 300
STRIDE = 20  # ticks from one timed step to the next, so that the samples cover a long lap


def main():
    world = load_world("tour", backend="cpu")
    short = load_track("Dust Bowl", scale=700 / load_track("Dust Bowl").length_m)
    make_bot(world, seat=0, strength="hard", seed=0)(world.start(track=short))  # loads the bot's kernels
    began = time.thread_time()
    long = load_track(sys.argv[1])
    states = [world.start(laps=99, seats=2, track=long)]
    make_bot(world, seat=1, strength="hard", seed=0)(states[0])
    ready_s = time.thread_time() - began
    tracemalloc.start()
    world.start(track=load_track(sys.argv[1], scale=1.001))  # another track, which no cache holds
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"{long.length_m:.0f} m: ready, with a bot's line, in {ready_s:.2f} s, with a peak of {peak_mb:.0f} MB")

    short = dataclasses.replace(short, theme=long.theme, width_dm=long.width_dm)
    states.append(world.start(laps=99, seats=2, track=short))
    bots = [[make_bot(world, seat=seat, strength="hard", seed=0) for seat in range(2)] for _ in states]
    seconds = [0.0, 0.0]
    for tick in range(SAMPLES * STRIDE):
        for index, state in enumerate(states):
            controls = [bot(state) for bot in bots[index]]
            states[index] = world.predict(state, controls)
            if tick % STRIDE == 0:
                began = time.thread_time()
                world.step(state, controls)
                seconds[index] += time.thread_time() - began
    long_ms, short_ms = (1000 * total / SAMPLES for total in seconds)
    print(
        f"a step: {long_ms:.2f} ms, against {short_ms:.2f} ms on {short.length_m:.0f} m: {long_ms / short_ms:.2f} times"
    )


if __name__ == "__main__":
    main()
