"""Compares tracks' identities and geometry, from the file and from its code, here and on emulated ARM.

python tests/labs/track_bits.py FOLDER [FILE ...]

FOLDER is emulate.py's. The built-in tracks and ten generated ones are always tried.
"""

import os
import subprocess
import sys
from pathlib import Path

from emulate import ROOT, arm_emulator

CHECK = """
import hashlib, sys
import numpy
from multiverse_p2p import load_track
from multiverse_p2p.tracks.built_in import BUILT_IN
for seed, text in enumerate([*BUILT_IN, *["random"] * 10, *sys.argv[1:]]):
    track = load_track(text, seed)
    answers = set()
    for one in (track, load_track(track.code)):
        bits = b"".join(numpy.asarray(field, "<i8").tobytes() for field in one.geometry)
        answers.add((one.identity, hashlib.sha256(bits).hexdigest()[:16]))
    (answer,) = answers
    print(*answer, ascii(track.name))
"""


def answers(python, paths, files):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("OPENBLAS_CORETYPE", None)
    done = subprocess.run(
        [*python, "-c", CHECK, *files], env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return done.stdout.splitlines()


def main():
    folder = Path(sys.argv[1]).resolve()
    arm_python = [*arm_emulator(folder), "-cpu", "neoverse-n1", folder / "python/bin/python3.11"]
    here = answers([sys.executable], [ROOT], sys.argv[2:])
    there = answers(arm_python, [ROOT, folder / "site"], sys.argv[2:])
    for ours, theirs in zip(here, there, strict=True):
        print(ours, "same on ARM" if ours == theirs else f"DIFFERS ON ARM: {theirs}")
    return here != there


if __name__ == "__main__":
    sys.exit(main())
