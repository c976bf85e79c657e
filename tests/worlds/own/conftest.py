import importlib
import sys

import pytest

MODEL = """
import numpy as np
from multiverse_p2p import FrameModel, load_onnx

class Mine(FrameModel):
    drift = 0

    def first_frames(self, seed):
        return np.random.default_rng(seed).integers(200, size=(3, 6, 48, 96), dtype=np.uint8) + self.drift

    def next_frame(self, frames, controls, seed):
        noise = np.random.default_rng(seed).integers(200, size=frames.shape[1:], dtype=np.uint8)
        return frames[0] + noise + controls[-1][1].throttle + self.drift
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes mine.py, with the model above and more, into a current folder of its own. Each is imported afresh."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("multiverse_p2p.matches.facts.choices.COUNTDOWN_TICKS", 3)
    monkeypatch.chdir(tmp_path)

    def forget():
        for name in ("mine", "helper", "ring_world"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    def call(more="", newline="\n", model=MODEL):
        forget()
        (tmp_path / "mine.py").write_text(model + more, newline=newline)

    yield call
    forget()
