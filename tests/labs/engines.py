"""Builds every network with TensorRT-RTX, for each RTX generation. It needs the `tensorrt` extra, and no GPU.

    python tests/labs/engines.py [WORLD ...]

By default the worlds are the shipped ones, a frames-only one, and Multiverse at its published size with random weights.
Making those two needs the `train` and `import` extras, 4 GB of memory and 3 GB of temporary files.
"""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from multiverse_p2p.backends.nvidia import Gpu
from multiverse_p2p.backends.tensorrt_build import bindings, build_engine
from multiverse_p2p.system.errors import BackendError
from multiverse_p2p.worlds.bundle import find_world, load_bundle
from multiverse_p2p.worlds.imported.networks import FLOAT_UPSAMPLER, MultiverseProgram
from multiverse_p2p.worlds.loading import program_of
from multiverse_p2p.worlds.parts.decoder import DECODER, Decoder

ROOT = Path(__file__).resolve().parents[2]
CAPABILITIES = {"RTX 20": (7, 5), "RTX 30": (8, 6), "RTX 40": (8, 9), "RTX 50": (12, 0)}
TARGETS = {series: Gpu(series, capability, 8 << 30, 13000) for series, capability in CAPABILITIES.items()}


def make_worlds(folder):
    def python(*words):
        subprocess.run([sys.executable, *words], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    launcher = ROOT / "launcher.py"
    python(launcher, "dataset", "--hdf5", "--out", "clips", "--episodes", "3", "--ticks", "48")
    python(launcher, "train", "--preset", "frames-smoke", "--data", "clips", "--out", "footage")
    python(ROOT / "tests" / "multiverse_files.py", ".")
    python(launcher, "import", "--checkpoint", "agent.pt", "--spawns", "spawn", "--out", "multiverse")
    return [folder / "footage", folder / "multiverse"]


def programs(world):
    bundle = load_bundle(find_world(world))
    yield bundle.name, program_of(bundle)
    if DECODER in bundle.files:
        decoder = Decoder(bundle.folder / DECODER, bundle.files[DECODER])
        yield f"{bundle.name}'s decoder", decoder.program(sharp=False)
        yield f"{bundle.name}'s sharp decoder", decoder.program(sharp=True)
    if FLOAT_UPSAMPLER in bundle.files:
        yield f"{bundle.name}'s upsampler", MultiverseProgram(bundle, FLOAT_UPSAMPLER)


def builds(name, program, series):
    began = time.process_time()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            plan = build_engine(bindings(), program.onnx("tensorrt"), program.folder, TARGETS[series])
    except BackendError as error:
        print(f"{name:28}{series}  FAILED: {error}", flush=True)
        return False
    print(f"{name:28}{series}  {len(plan) / 1e6:6.1f} MB in {time.process_time() - began:5.1f} s of CPU", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("worlds", nargs="*", metavar="WORLD", help="a name or a folder")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        worlds = args.worlds or ["circuit", "tour", "speedway", *make_worlds(Path(folder))]
        built = [builds(*network, series) for world in worlds for network in programs(world) for series in TARGETS]
    return not all(built)


if __name__ == "__main__":
    sys.exit(main())
