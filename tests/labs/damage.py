"""Damages each part of a world's pack, as its sender could. Each must be refused or race, and stay in its folder.

    python tests/labs/damage.py [WORLD ...] [--seeds N] [--first SEED]

By default the worlds are the shipped ones and a small frames-only one. The hashes, the identity and the known answer
are made to match the damage. Kernels check their indices here, so they are compiled again for it, in a few minutes.
A crash or a hang ends the trial, under the line that names its seed.
"""

import argparse
import collections
import contextlib
import faulthandler
import hashlib
import io
import json
import os
import re
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path
from unittest import mock

if __name__ == "__main__":
    os.environ["NUMBA_BOUNDSCHECK"] = "1"  # before numba is imported

import numpy as np

from lockstep import read_replay
from multiverse_p2p import Controls, load_world, save_replay
from multiverse_p2p.backends.network import Layer
from multiverse_p2p.drivers.bots import RandomDriver, make_bot
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.loops.viewer import ReplayMatch
from multiverse_p2p.system.errors import WorldError
from multiverse_p2p.system.files import read_npz
from multiverse_p2p.ui.film import Film
from multiverse_p2p.worlds.bundle import MANIFEST, TENSORS, Bundle, find_world, installed, layer_entries, save_bundle
from multiverse_p2p.worlds.footage.world import FramesWorld
from multiverse_p2p.worlds.loading import program_of, race_in
from multiverse_p2p.worlds.packs import pack, unpack, unzipped, zipped
from multiverse_p2p.worlds.painter import GhostCar, Quality

HANG_S = 600  # for one seed, on a busy machine, and compiling too
ODD_VALUES = [None, True, -1, 0, 1, 2, 3, 2**63, 1.5, float("nan"), "", "^", "../x", "\x1b[2J", [], [[]], {}, {"a": 1}]
OTHER_TYPES = ["i1", "u1", "<i2", "<i4", ">i4", "<i8", "<u8", "<f2", "<f4", "<f8", "?", "c8", "S4", "M8[s]"]
KEPT = re.compile(r"home/(received/[a-z0-9-]+-[0-9a-f]{12}/\w[\w.]*|replays/[a-z0-9-]+\.mvr)")


def write_frames_world(folder, starts=1):
    """With random weights, so that it needs no torch."""
    rng = np.random.default_rng(0)

    def layer(name, inputs, channels_in, channels_out, side=1, stride=1):
        weight = 2 * rng.integers(-8, 8, (channels_out, channels_in, side, side), np.int8)
        odd = np.ones(channels_out, np.int32)
        return Layer(name, inputs, stride, name != "output", weight, odd, np.full(channels_out, 7, np.int8))

    tensors, wiring = layer_entries(
        [
            layer("past", ("context",), 48, 8, side=2, stride=2),
            layer("condition", ("planes",), 32, 8),
            layer("output", ("^past", "condition"), 16, 6, side=3),
        ]
    )
    tensors |= {
        "start.frames": rng.integers(0, 256, (starts, 20, 6, 48, 64), np.uint8),
        "start.controls": np.zeros((starts, 20, 2, 4), np.int8),
        "guide.still": rng.integers(-128, 128, (48, 64, 16), np.int8),
        "sampler.levels": np.array([[320, 205, 3, 65535]], np.int32),
        "sampler.normal": np.linspace(-92, 92, 256).astype(np.int8),
        "condition.actions": rng.integers(-99, 99, (560, 10), np.int32),
        "condition.sigmas": np.zeros((1, 10), np.int32),
    }
    bundle = Bundle(folder.name, tensors, wiring, kind="frames-only", step_version=1)
    save_bundle(replace(bundle, signature=FramesWorld(bundle, program_of(bundle).numpy()).signature()), folder, {})
    return folder


class Forgery:
    """A pack's contents, to be changed at will."""

    def __init__(self, packed):
        self.name, self.files = unzipped(packed)
        self.manifest = json.loads(self.files.pop(MANIFEST))
        self.arrays = {name: read_npz(data) for name, data in self.files.items() if name.endswith(".npz")}

    def set(self, file, name, array):
        """None removes it."""
        arrays = self.arrays[file]
        arrays[name] = array
        if array is None:
            del arrays[name]
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        self.files[file] = buffer.getvalue()

    def seal(self):
        """Makes the manifest's hashes and identity match."""
        manifest = self.manifest
        names = manifest["files"].keys() & self.files.keys()
        manifest["files"] |= {name: hashlib.sha256(self.files[name]).hexdigest() for name in names}
        bundle = Bundle(
            "", self.arrays[TENSORS], manifest["network"], kind=manifest["kind"], step_version=manifest["step_version"]
        )
        with contextlib.suppress(ValueError):  # of an array that has no bytes to give
            manifest["identity"] = bundle.identity

    def packed(self):
        return zipped(self.name, self.files | {MANIFEST: json.dumps(self.manifest).encode()})

    def unpack(self):
        """The receiver's refusal gives the known answer, which the sender could have worked out as well."""
        try:
            return unpack(self.packed())
        except WorldError as error:
            if not (answer := re.search(r"its signature is (\w+)", str(error))):
                raise
        self.manifest["signature"] = answer[1]
        return unpack(self.packed())


def pick(rng, options):
    return options[rng.integers(len(options))]


def _with_other_form(rng, array):
    flat = np.atleast_1d(array)
    axis = rng.integers(flat.ndim)
    forms = {
        "missing": lambda: None,
        "of another type": lambda: array.astype(pick(rng, OTHER_TYPES)),
        "one shorter": lambda: np.delete(flat, -1, axis),
        "one longer": lambda: np.concatenate([flat, flat.take([0], axis)], axis),
        "cut to one": lambda: flat.take([0], axis),
        "empty": lambda: flat.take([], axis),
        "with another axis": lambda: array[None],
        "in Fortran's order": lambda: np.asfortranarray(array),
    }
    how = pick(rng, list(forms))
    return how, forms[how]()


def _with_other_values(rng, array):
    """Half of them are no larger than the array's own, so that they get past its check."""
    if array.dtype.kind == "f":
        wild = [np.nan, np.inf, np.finfo(array.dtype).max, np.finfo(array.dtype).min, np.finfo(array.dtype).tiny, -1]
    else:
        least, most = np.iinfo(array.dtype).min, np.iinfo(array.dtype).max
        wild = [least, most, max(least, -1), min(most, 1 << int(rng.integers(4, 31))), min(most, int(array.max()) + 1)]
    value = pick(rng, wild if rng.random() < 0.5 else [0, array.min(), array.max()])
    damaged = array.copy()
    rows = damaged.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
    column = rng.integers(rows.shape[1])
    how = pick(rng, ["one number", "a row", "a column", "all", "shuffled", "times"])
    if how == "shuffled":
        rows[...] = rows[rng.permutation(len(rows))]
        return how, damaged
    if how == "times":
        factor = pick(rng, [-1, 2, 5, 12])
        return f"times {factor}", np.asarray(array * np.array(factor).astype(array.dtype))
    row = rng.integers(len(rows))
    rows[{"one number": (row, column), "a row": row, "a column": (..., column), "all": ...}[how]] = value
    return f"{how} set to {value}", damaged


def _scrambled(rng, data):
    """Mostly near an end, where a zip's and an array's headers are."""
    if rng.random() < 0.2:
        return data[: rng.integers(len(data))]
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        near = int(rng.integers(min(len(data), 400)))
        data[pick(rng, [near, -1 - near, rng.integers(len(data))])] = rng.integers(256)
    return bytes(data)


def _damage_wiring(rng, forgery):
    wiring = forgery.manifest["network"]
    entry = pick(rng, wiring)
    field = pick(rng, [*entry, "inputs", "order"])
    if field == "order":
        wiring.insert(rng.integers(len(wiring)), wiring.pop() if rng.random() < 0.5 else entry)
    elif field == "inputs" and rng.random() < 0.8:
        source = pick(rng, [pick(rng, wiring)["name"], entry["inputs"][0]])
        entry["inputs"][0] = pick(rng, ["", "^", "*", ">", "<", "^^"]) + source
    else:
        entry[field] = pick(rng, ODD_VALUES)
    return f"{field} of {entry}"


def parts_of(forgery):
    """Arrays that differ only by a layer's name or number are one part."""
    groups = collections.defaultdict(list)
    for file, arrays in forgery.arrays.items():
        for name in arrays:
            groups[f"{file} {re.sub(r'[.].*[.]', '.*.', name)}"].append((file, name))
    return {**groups, **dict.fromkeys(["manifest", "wiring", "names", "a file's bytes", "the pack's bytes"])}


def damaged(packed, seed, folder):
    """What was done, and a function that unpacks the result. Seeds take the parts in turn."""
    rng = np.random.default_rng(seed)
    forgery = Forgery(packed)
    parts = parts_of(forgery)
    part = how = list(parts)[seed % len(parts)]
    if parts[part]:
        file, name = pick(rng, parts[part])
        with np.errstate(all="ignore"):
            how, array = (_with_other_form if rng.random() < 0.3 else _with_other_values)(
                rng, forgery.arrays[file][name]
            )
        forgery.set(file, name, array)
        how = f"{name}: {how}"
    elif part == "wiring":
        how = _damage_wiring(rng, forgery)
    elif part == "names":
        name = pick(
            rng, ["../../../out", str(folder / "out"), "..\\out", "a/b", "CON", ".", "x.py", "a" * 300, "\u202e"]
        )
        where = pick(rng, ["of the world", "in the zip", "in the manifest too"])
        if where == "of the world":
            forgery.name = name
        else:
            forgery.files[name] = b"out"
        if where == "in the manifest too":
            forgery.manifest["files"][name] = ""
        how = f"the name {name[:40]!a} {where}"
    elif part == "a file's bytes":
        file = pick(rng, list(forgery.files))
        forgery.files[file] = _scrambled(rng, forgery.files[file])
        how = f"the bytes of {file}"
    forgery.seal()
    if part == "manifest":
        field = pick(rng, list(forgery.manifest))
        forgery.manifest[field] = pick(rng, ODD_VALUES)
        how = f"{field} set to {forgery.manifest[field]!a}"
    elif part == "the pack's bytes":
        return how, lambda: unpack(_scrambled(rng, packed))
    return how, forgery.unpack


def race(folder, seed, ticks, replay):
    """A bot against a random driver. Most ticks move the cars alone, and then a short replay is drawn with its HUD."""
    world = load_world(folder, "cpu")
    painter = world.painter()
    painter.load_sharp()
    state = start = world.start(seed=seed, laps=1)
    drivers = [make_bot(world, 0, "hard", seed), RandomDriver(seed, 1)]
    for tick in range(ticks):
        controls = [driver(state) for driver in drivers]
        if tick % 50:
            state = world.predict(state, controls)
        else:
            state = world.step(state, controls)
            ghost = GhostCar(start, 0) if world.abilities.cars else None
            painter.paint(state, [tick // 50 % 2], Quality.SHARP if painter.sharp_ready else Quality.PLAIN, ghost)
            world.checksum(state)

    save_replay(replay, world, start, [[Controls(10, 0, 1)] * 2] * max(ticks // 50, 3))
    match = ReplayMatch(race_in(world), MatchReport(), read_replay(replay), paced=False)
    match.pump()
    racing = match.view
    while not match.done:
        match.pump()
    film = Film(world, 96, len(match.seats), hud=True, plain=True)
    for view in (racing, replace(racing, state=state), match.view):
        film.shoot(view)
    replay.unlink()


def trial(packed, seed, ticks=600, tell=lambda how: None):
    """Gives "raced", or the refusal. Anything else raises."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        how, open_it = damaged(packed, seed, folder)
        tell(how)
        with mock.patch.dict(os.environ, MULTIVERSE_P2P_HOME=str(folder / "home")):
            try:
                unpacked = open_it()
            except WorldError as error:
                assert [path for path in folder.rglob("*") if path.is_file()] == []
                return str(error)
            files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
            assert [file for file in files if not KEPT.fullmatch(file)] == []
            race(unpacked.folder, seed, ticks, folder / "race.mvr")
    return "raced"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("worlds", nargs="*", metavar="WORLD", help="a name or a folder")
    parser.add_argument("--seeds", type=int, default=300, help="for each world; default: %(default)s")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    args = parser.parse_args()
    faulthandler.enable()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        shipped = [folder for folder in installed() if folder.parent.name == "weights"]
        for folder in list(map(find_world, args.worlds)) or [write_frames_world(Path(scratch, "frames")), *shipped]:
            packed = pack(folder)
            counts = collections.Counter()
            for seed in range(args.first, args.first + args.seeds):
                faulthandler.dump_traceback_later(HANG_S, exit=True)
                print(f"{folder.name} {seed}: ", end="")
                try:
                    outcome = trial(packed, seed, tell=lambda how: print(how, end=" -> ", flush=True))
                except Exception:
                    outcome = f"FAILED\n{traceback.format_exc()}"
                print(outcome, flush=True)
                counts[next((word for word in ("raced", "FAILED") if outcome.startswith(word)), "refused")] += 1
            print(f"{folder.name}: {dict(counts)}", flush=True)
            failed |= bool(counts["FAILED"])
    return failed


if __name__ == "__main__":
    sys.exit(main())
