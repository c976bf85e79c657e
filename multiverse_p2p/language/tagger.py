"""The model: the teacher's vector for each word, and a small two-way LSTM that says which tags hold at each."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..system.fixed import Array
from .spelling import Speller

MODEL_FILE = "model.npz"
LAYERS = 2


def _sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def lines_of(packed: Array) -> list[str]:
    return packed.tobytes().decode().split("\n")


class Tagger:
    def __init__(self, folder: Path) -> None:
        with np.load(folder / MODEL_FILE) as archive:
            arrays = dict(archive)
        self.tags = lines_of(arrays.pop("tags"))
        self._rows = {word: row for row, word in enumerate(lines_of(arrays.pop("words")))}
        self._vectors = arrays.pop("vectors")
        self._weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        # The words that it was taught come first, and each has a vector of its own to add to the teacher's.
        self.speller = Speller(self._rows, set(list(self._rows)[: len(self._weights["taught.weight"])]))

    def _linear(self, name: str, inputs: Array) -> Array:
        return inputs @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _one_way(self, name: str, inputs: Array) -> Array:
        """As torch.nn.LSTM."""
        weights = self._weights
        recurrent = weights[f"lstm.weight_hh_{name}"]
        sums = (
            inputs @ weights[f"lstm.weight_ih_{name}"].T
            + weights[f"lstm.bias_ih_{name}"]
            + weights[f"lstm.bias_hh_{name}"]
        )
        state = cell = np.zeros(recurrent.shape[1], np.float32)
        states = []
        for row in sums:
            gates = (row + recurrent @ state).reshape(4, -1)
            admit, keep, _, show = _sigmoid(gates)
            cell = keep * cell + admit * np.tanh(gates[2])
            state = show * np.tanh(cell)
            states.append(state)
        return np.stack(states)

    def __call__(self, words: Sequence[str]) -> Array:
        """(words, tags), each from 0 to 1. A tag holds for a clause if it does at any of its words."""
        rows = np.array([self._rows[word] for word in words])
        taught = self._weights["taught.weight"]
        states = self._linear("entry", self._vectors[rows].astype(np.float32))
        states[rows < len(taught)] += taught[rows[rows < len(taught)]]
        for layer in range(LAYERS):
            onwards = self._one_way(f"l{layer}", states)
            backwards = self._one_way(f"l{layer}_reverse", states[::-1])[::-1]
            states = np.concatenate([onwards, backwards], 1)
        return _sigmoid(self._linear("exit", states))
