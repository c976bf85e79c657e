"""Locates film.py's videos with no log, as `learn` does, and holds the cars' places against the truth.

    python tests/labs/torcs/film.py footage --seconds 240 --log none --players 1 --hud --truth truth
    python tests/labs/torcs/located.py footage truth

It exits 0 if 95% of the frames are located, a median of under 3 m from the truth after one similarity fit.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from multiverse_p2p.lab.learn.footage import LogHints, decode, find_recordings
from multiverse_p2p.lab.learn.locating.run import locate

LEAST_SHARE = 0.95
MOST_MEDIAN_M = 3


def true_places(drive, truth, fps):
    with np.load(truth / f"{Path(drive.name).stem}.npz") as arrays:
        return arrays["car_to_world"][np.rint(drive.times * fps).astype(int), drive.player, :3, 3]


def similarity_fit(places, wanted):
    """The scale, and how far off each place then is."""
    places = places - places.mean(0)
    wanted = wanted - wanted.mean(0)
    turned = Rotation.align_vectors(wanted, places)[0].apply(places)
    scale = (turned * wanted).sum() / np.square(turned).sum()
    return scale, np.linalg.norm(scale * turned - wanted, axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("footage", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("--fps", type=int, default=20)
    args = parser.parse_args()
    footage = find_recordings(args.footage, LogHints())
    with tempfile.TemporaryDirectory() as frames, ThreadPoolExecutor(1) as pool:
        videos = [decode(one, Path(frames), footage.per_second) for one in footage.recordings]
        located = locate(footage.recordings, videos, None, pool)
    print(*located.notes, sep="\n")
    places = np.concatenate([drive.poses[:, :3] for drive in located.drives])
    wanted = np.concatenate([true_places(drive, args.truth, args.fps) for drive in located.drives])
    scale, errors = similarity_fit(places, wanted)
    share = len(places) / sum(len(video.times) for video in videos)
    print(f"{share:.1%} of the frames are located, in {time.process_time():.0f} s of CPU")
    print(f"median {np.median(errors):.2f} m, worst {errors.max():.2f} m; the true scale is {scale:.2f} times ours")
    return 0 if share >= LEAST_SHARE and np.median(errors) < MOST_MEDIAN_M else 1


if __name__ == "__main__":
    sys.exit(main())
