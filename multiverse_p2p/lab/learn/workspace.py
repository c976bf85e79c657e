"""The folder that `learn` keeps its frames and its progress in, and the time that it has left."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...system.errors import MultiverseError, cause
from ...system.files import NPZ_ERRORS, is_file, read_npz_file, real_path, replacing
from ...system.fixed import Array

_SUFFIX = ".learning"
_STAMP = "learning-from.txt"
_SAVE_EVERY_S = 60


class Workspace:
    """It lies beside the world. Progress counts only for the footage and flags that it was made from."""

    def __init__(self, out: Path, stamp: str) -> None:
        out = real_path(out)
        self.folder = out.with_name(out.name + _SUFFIX)
        self.frames = self.folder / "frames"
        mark = self.folder / _STAMP
        if self.folder.exists() and not is_file(mark) and any(self.folder.iterdir()):
            raise MultiverseError(f"{self.folder} holds other files, and `learn` needs it; choose another --out")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.was_stale = is_file(mark) and mark.read_text("utf-8") != stamp
        if self.was_stale:
            for stage in self.folder.glob("*.npz"):
                stage.unlink()
        mark.write_text(stamp, "utf-8")

    def load(self, stage: str) -> dict[str, Array]:
        """Empty if that stage has saved nothing."""
        path = self.folder / f"{stage}.npz"
        try:
            return read_npz_file(path) if is_file(path) else {}
        except NPZ_ERRORS as error:
            raise MultiverseError(f"cannot read {path}: {cause(error)}; delete it to do that stage again") from error

    def save(self, stage: str, arrays: Mapping[str, Array]) -> None:
        with replacing(self.folder / f"{stage}.npz") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def remove(self) -> None:
        shutil.rmtree(self.folder)


class Budget:
    """Only time that led to saved progress is counted against a later run."""

    def __init__(self, seconds: float, workspace: Workspace, began: float) -> None:
        self.seconds = seconds
        self._workspace = workspace
        self.spent_before_s = float(workspace.load("clock").get("spent_s", 0))
        self._began = began - self.spent_before_s

    @property
    def spent_s(self) -> float:
        return time.monotonic() - self._began

    @property
    def left_s(self) -> float:
        return max(self.seconds - self.spent_s, 0)

    def save(self, stage: str, arrays: Mapping[str, Array]) -> None:
        self._workspace.save(stage, arrays)
        self._workspace.save("clock", {"spent_s": np.array(self.spent_s)})

    def announce(self, title: str) -> None:
        print(f"{title} ({tqdm.format_interval(self.left_s)} left)", flush=True)

    def follow(self, title: str, progress: Iterator[tuple[float, float]], save: Callable[[], None]) -> None:
        """`progress` gives the stage's share done, and a mean square error of pictures that run from 0 to 1."""
        saved_at = time.monotonic()
        mean = 0.0
        redraw_s = 1 if sys.stderr.isatty() else _SAVE_EVERY_S
        with tqdm(total=100, desc=title, mininterval=redraw_s, bar_format="{desc} {bar:20} {n:.0f}%{postfix}") as bar:
            for count, (done, error) in enumerate(progress, 1):
                mean += (error - mean) / min(count, 20)
                left = tqdm.format_interval(self.left_s)
                bar.set_postfix_str(f"{-10 * np.log10(max(mean, 1e-9)):.1f} dB, {left} left", refresh=False)
                bar.update(100 * done - bar.n)
                if time.monotonic() - saved_at > _SAVE_EVERY_S:
                    save()
                    saved_at = time.monotonic()
        save()


def shares_of(seconds: float, done: float = 0.0, least_steps: int = 1) -> Iterator[float]:
    """Of the time that has passed, from `done` on, at each step. The last is 1, and comes after `least_steps`."""
    began = time.monotonic()
    share = done
    steps = 0
    while share < 1:
        steps += 1
        share = min(done + (1 - done) * min((time.monotonic() - began) / max(seconds, 1e-3), steps / least_steps), 1)
        yield share
