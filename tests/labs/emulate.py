"""Verifies the start of a demo replay, and its world's known answer, on emulated CPUs.

    python tests/labs/emulate.py [FOLDER] [--world circuit] [--machines NAME ...]

It needs x86-64 Linux, micromamba, and Debian's qemu-user. FOLDER (default: build/emulate) gets an ARM
Python and conda-forge's ARM emulator, since ONNX Runtime does not start under Debian's.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Each world's replay, and how many of its ticks.
DEMOS = {"tour": ("tour.mvr", 30), "circuit": ("demo.mvr", 100), "speedway": ("speedway.mvr", 30)}
COMPILED_ON = ("this machine", "Nehalem", "Cortex-A53")  # the circuit can do without numba, which takes minutes there
PACKAGES = [
    *("charset-normalizer", "filelock", "numba", "numpy", "onnx", "onnxruntime"),
    *("platformdirs", "psutil", "pyzmq", "tqdm", "xxhash"),
]
CHECK = """
import itertools, json, platform, sys
from pathlib import Path
import numpy
from lockstep import read_replay
from multiverse_p2p import load_world
from multiverse_p2p.worlds.loading import race_in
backend, compiled, name, demo, ticks = sys.argv[1:]
if compiled == "False":
    sys.modules["numba"] = None
world = load_world(name, backend)  # which proves the signature, extreme inputs included
*_, last = itertools.islice(read_replay(Path("replays", demo)).states(race_in(world)), int(ticks) + 1)
features = numpy._core._multiarray_umath.__cpu_features__
found = [name for name in ("SSE42", "AVX", "AVX2", "AVX512VNNI", "ASIMD", "ASIMDDP") if features.get(name)]
print(json.dumps([platform.machine(), found, compiled == "True", last.tick, f"{world.checksum(last):016x}"]))
"""


def arm_emulator(folder):
    def create(name, *words):
        if not (folder / name).exists():
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", folder / name, "-c", "conda-forge", *words], check=True
            )

    create("qemu", "qemu-execve-aarch64")
    create("python", "--platform", "linux-aarch64", "python=3.11")
    create("sysroot", "--platform", "linux-aarch64", "sysroot_linux-aarch64=2.28")
    if not (folder / "site").exists():
        platforms = [f"--platform={name}_aarch64" for name in ("manylinux_2_28", "manylinux_2_27", "manylinux2014")]
        options = ["-q", "--target", folder / "site", "--python-version", "3.11", "--only-binary=:all:", *platforms]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, *PACKAGES], check=True)
    return [folder / "qemu/bin/qemu-execve-aarch64", "-L", folder / "sysroot/aarch64-conda-linux-gnu/sysroot"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "emulate")
    parser.add_argument("--world", choices=DEMOS, default="tour")
    parser.add_argument("--machines", nargs="+", metavar="NAME", help="beside this one; default: all")
    args = parser.parse_args()
    folder = args.folder.resolve()
    arm, arm_python = arm_emulator(folder), folder / "python/bin/python3.11"
    machines = {
        "this machine": [sys.executable],
        "Nehalem": ["qemu-x86_64", "-cpu", "Nehalem", sys.executable],
        "Haswell": ["qemu-x86_64", "-cpu", "Haswell", sys.executable],
        "Cortex-A53": [*arm, "-cpu", "cortex-a53", arm_python],
        "Neoverse N1": [*arm, "-cpu", "neoverse-n1", arm_python],
    }
    answers = set()
    for name, command in machines.items():
        if args.machines and name not in ("this machine", *args.machines):
            continue
        with_numba = args.world != "circuit" or name in COMPILED_ON
        env = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, [ROOT, *[folder / "site"] * (arm_python in command)])),
            "MULTIVERSE_P2P_CACHE": str(folder / "cache"),
            "OPENBLAS_NUM_THREADS": "1",
        }
        env.pop("OPENBLAS_CORETYPE", None)  # it would force this machine's kernels on the emulated one
        for backend in ("numpy", "cpu"):
            done = subprocess.run(
                [*command, "-c", CHECK, backend, str(with_numba), args.world, *map(str, DEMOS[args.world])],
                cwd=ROOT,
                env=env,
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode:
                answers.add(None)
                print(f"{name:13}{backend:6}FAILED: {done.stderr.strip().splitlines()[-1:]}", flush=True)
                continue
            machine, features, compiled, tick, checksum = json.loads(done.stdout.splitlines()[-1])
            answers.add((tick, checksum))
            step = "compiled" if compiled else "NumPy"
            print(f"{name:13}{backend:6}{step:9} tick {tick} {checksum}  {machine} {' '.join(features)}", flush=True)
    return len(answers) != 1 or None in answers


if __name__ == "__main__":
    sys.exit(main())
