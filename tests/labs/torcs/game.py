"""Debian's TORCS as a two-player game with a fixed step. It needs root, a DISPLAY, and setup.sh to have run.

with Torcs() as game:
    seen = game.step([[1, 0, 0], [0, 1, 0]])  # each player's throttle, brake and steering to the LEFT
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np

DATA = Path("/usr/share/games/torcs")
LIB = Path("/usr/lib") / (sysconfig.get_config_var("MULTIARCH") or "") / "torcs"
SHIM = Path(tempfile.gettempdir()) / "torcs-rig" / "shim.so"
PHYSICS_HZ = 500
PLAYERS = 2
STATE_FLOATS = 32  # that the shim sends for a player, before three matrices


class Car(NamedTuple):
    """A row of `obs["car"]`, with the game's own signs."""

    x: float
    y: float
    z: float
    yaw: float
    pitch: float
    roll: float
    speed: float
    side_speed: float
    yaw_rate: float
    vx: float
    vy: float
    vz: float
    along: float  # metres from the start line
    lateral: float  # metres to the left of the centre line
    gear: float
    engine: float
    hits: float  # the game's collision bits since the last frame
    steer_lock: float


def _sections(tree):
    lines = []
    for name, value in tree.items():
        if isinstance(value, dict):
            lines.append(f"<section name={quoteattr(name)}>\n{_sections(value)}</section>\n")
        else:
            tag = "attstr" if isinstance(value, str) else "attnum"
            lines.append(f"<{tag} name={quoteattr(name)} val={quoteattr(str(value))}/>\n")
    return "".join(lines)


def _write_params(path, tree):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n<params name="p">\n{_sections(tree)}</params>\n')


def _write_settings(home, size, effects):
    rows, columns = size
    shutil.copytree(DATA / "config", home / "config")
    screen = (DATA / "config/screen.xml").read_text("latin1")
    screen = screen.replace('"x" val="640"', f'"x" val="{columns}"')
    screen = screen.replace('"y" val="480"', f'"y" val="{PLAYERS * rows}"')
    (home / "config/screen.xml").write_text(screen, "latin1")
    silence = {"Sound Settings": {"state": "disabled"}, "Menu Music": {"enable": "disabled"}}
    _write_params(home / "config/sound.xml", silence)
    view = {"camera head list": 0, "camera": 0, "enable mirror": 0}
    graphics = {
        "Graphic": {
            "smoke value": 300 * effects,
            "smoke interval": 0.01,
            "smoke duration": 2.0,
            "skid value": 100 * effects,
            "skid length": 300,
            "skid interval": 0.05,
            "fov factor": 2.0,
            "wheel rendering": "simple",
        },
        "OpenGL Features": {"texture compression ARB": "disabled"},
        "Display Mode": {"number of screens": PLAYERS, "0": view, "1": view},
    }
    _write_params(home / "config/graph.xml", graphics)


def _write_race(home, track, cars, start, stagger):
    # The stock robot "bt" only lends its first two seats, which have no liveries for these cars. It never drives.
    seats = {
        str(seat): {"name": f"p{seat}", "team": f"p{seat}", "car name": car, "race number": seat + 1}
        for seat, car in enumerate(cars)
    }
    _write_params(home / "drivers/bt/bt.xml", {"Robots": {"index": seats}})
    category, name = track.split("/")
    grid = {"rows": 2, "distance to start": start, "offset within a column": stagger, "initial height": 0.2}
    race = {
        "Header": {"name": "Race"},
        "Tracks": {"1": {"name": name, "category": category}},
        "Races": {"1": {"name": "Race"}},
        "Race": {"type": "race", "laps": 5, "damage factor": 0, "fuel consumption factor": 0, "Starting Grid": grid},
        "Drivers": {str(seat + 1): {"idx": seat, "module": "bt"} for seat in range(PLAYERS)},
    }
    _write_params(home / "race.xml", race)


class Torcs:
    """One race in one process.

    `obs` has each player's `car` and `car_to_world`, and after a drawn step their `frames`, `depth`, `view` and `proj`.
    `centreline` has a row for each metre: x, y, z, heading, curvature and width.
    """

    def __init__(
        self,
        track="road/g-track-1",
        cars=("car1-trb1", "car7-trb1"),
        size=(192, 256),
        fps=20,
        start=25.0,
        stagger=8.0,
        effects=True,
        fov=40,
        limit_s=3600,
    ):
        if PHYSICS_HZ % fps:
            raise ValueError(f"fps must divide the physics rate of {PHYSICS_HZ} Hz")
        if not SHIM.exists():  # without it the game would sit in its menu for ever
            raise FileNotFoundError(f"{SHIM}: run setup.sh")
        self.size = tuple(size)
        self._home = Path(tempfile.mkdtemp(prefix="torcs-"))
        _write_settings(self._home, size, effects)
        _write_race(self._home, track, cars, start, stagger)
        self._start(fps, fov, limit_s)
        (metres,) = self._read(np.int32, 1)
        self.centreline = self._read(np.float32, metres, 6)
        self.length, *self.car_size = self._read(np.float32, 4).tolist()
        self.obs = self._observe(drawn=True)

    def _start(self, fps, fov, limit_s):
        game_in, ours_out = os.pipe()
        ours_in, game_out = os.pipe()
        variables = {
            "SHIM_IN": game_in,
            "SHIM_OUT": game_out,
            "SHIM_H": self.size[0],
            "SHIM_W": self.size[1],
            "SHIM_TICKS": PHYSICS_HZ // fps,
            "SHIM_FOV": fov,
            "SHIM_RACE": self._home / "race.xml",
            "LD_PRELOAD": SHIM,
            "LD_LIBRARY_PATH": LIB / "lib",
            "LP_NUM_THREADS": os.environ.get("LP_NUM_THREADS", 1),
        }
        command = ["timeout", str(limit_s), "unshare", "--net", "env"]
        command += [f"{name}={value}" for name, value in variables.items()]
        command += [LIB / "torcs-bin", "-l", self._home, "-L", LIB, "-D", DATA]
        self._game = subprocess.Popen(command, cwd=DATA, pass_fds=(game_in, game_out), stdout=subprocess.DEVNULL)
        os.close(game_in)
        os.close(game_out)
        self._to_game = os.fdopen(ours_out, "wb", buffering=0)
        self._from_game = os.fdopen(ours_in, "rb")

    def _read(self, dtype, *shape):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        data = self._from_game.read(size)
        if len(data) < size:
            raise RuntimeError(f"TORCS stopped with status {self._game.wait(10)}")
        return np.frombuffer(data, dtype).reshape(shape)

    def _observe(self, drawn):
        raw = self._read(np.float32, PLAYERS, STATE_FLOATS + 3 * 16)
        car_to_world, view, proj = raw[:, STATE_FLOATS:].reshape(PLAYERS, 3, 4, 4).transpose(1, 0, 3, 2)
        obs = {"car": raw[:, : len(Car._fields)], "car_to_world": car_to_world}
        if not drawn:
            return obs
        frames, z_buffers = [], []
        for _ in range(PLAYERS):
            frames.append(self._read(np.uint8, *self.size, 3)[::-1])
            z_buffers.append(self._read(np.float32, *self.size)[::-1])
        z = np.stack(z_buffers)
        depth = np.where(z < 1, proj[0, 2, 3] / (2 * z - 1 + proj[0, 2, 2]), np.inf)
        return obs | {"view": view, "proj": proj, "frames": np.stack(frames), "depth": depth.astype(np.float16)}

    def step(self, controls, draw=True):
        """Holds the controls for a frame's time."""
        self._to_game.write(np.append(controls, draw).astype(np.float32).tobytes())
        self.obs = self._observe(draw)
        return self.obs

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._to_game.close()
        self._from_game.close()
        self._game.wait(10)
        shutil.rmtree(self._home)
