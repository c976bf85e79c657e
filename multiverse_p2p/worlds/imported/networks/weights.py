"""A .safetensors file of float32, mapped into memory. ONNX graphs point into the same file."""

import json
from pathlib import Path

import numpy as np

from ....system.fixed import Array


class WeightFile(dict[str, Array]):
    def __init__(self, path: Path) -> None:
        data = np.memmap(path, np.uint8, "c")  # copy on write, since torch refuses a read-only array
        start = 8 + int(data[:8].view("<u8")[0])
        self.path, self.offsets = path, dict[str, int]()
        for name, entry in json.loads(data[8:start].tobytes()).items():
            first, end = (start + offset for offset in entry["data_offsets"])
            self[name], self.offsets[name] = np.asarray(data[first:end]).view("<f4").reshape(entry["shape"]), first
