"""The words that the model knows, with the teacher's vectors made small."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import wordfreq

from ...language.reading import SIGNS
from ...language.spelling import Speller, folded, is_han, pieces
from ...system.fixed import Array
from .grammar import Grammar
from .teacher import COMMONEST, common_words, vectors_of

DIMENSIONS = 128
STEP = 0.62  # between two of a vector's levels, in standard deviations. It sets the file's size.
_FUNCTION_WORDS = 250  # of each language
_SYNONYMS = 6
_SYNONYM_LIKENESS = 0.72
_STRANGER_LIKENESS = 0.7


class Vocabulary(NamedTuple):
    words: list[str]  # the signs, then the other words of the lessons, then the rest
    taught: int
    vectors: Array  # int8 (words, DIMENSIONS)
    synonyms: Array  # (taught, _SYNONYMS): untaught words that the teacher finds very like each, or else itself
    strangers: dict[str, list[str]]  # by language: words that are unlike any that an order turns on

    def speller(self) -> Speller:
        return Speller(set(self.words), set(self.words[: self.taught]))


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)


def _shrunk(vectors: Array) -> Array:
    """Their principal components, half whitened, and all of one length."""
    centred = _unit(vectors) - _unit(vectors).mean(0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return _unit(centred @ (axes / np.abs(variances) ** 0.25)[:, -DIMENSIONS:])


def _top(language: str, count: int) -> list[str]:
    return [folded(word) for word in wordfreq.top_n_list(language, count)]


def build(grammars: Mapping[str, Grammar], keys: set[str], cache: Path) -> Vocabulary:
    """`keys` are the words that orders turn on."""
    spellings = common_words()
    texts = [text for grammar in grammars.values() for text in grammar.texts]
    for piece in [*spellings, *(piece for text in texts for piece in pieces(text.lower()))]:
        for word in piece if is_han(piece) else [piece]:
            spellings.setdefault(folded(word), word)
    speller = Speller(spellings, ())
    taught = sorted({word for text in texts for word in speller.words(folded(text))} - set(SIGNS))
    words = [*taught, *sorted(spellings.keys() - {*taught, *SIGNS})]
    vectors = _shrunk(vectors_of([spellings[word] for word in words], cache))
    vectors = np.concatenate([np.zeros((len(SIGNS), DIMENSIONS), np.float32), vectors])
    words = [*SIGNS, *words]
    count = len(SIGNS) + len(taught)

    rows = {word: row for row, word in enumerate(words)}
    function_words = {word for language in COMMONEST for word in _top(language, _FUNCTION_WORDS)}
    key_rows = sorted(rows[word] for word in keys - function_words - set(SIGNS) if rows.get(word, count) < count)
    likeness = vectors[key_rows] @ vectors[count:].T
    synonyms = np.arange(count)[:, None].repeat(_SYNONYMS, 1)
    for row, alike in zip(key_rows, likeness, strict=True):
        nearest = np.argpartition(alike, -_SYNONYMS)[-_SYNONYMS:]
        synonyms[row] = np.where(alike[nearest] > _SYNONYM_LIKENESS, count + nearest, row)
    unlike = {words[count + row] for row in np.flatnonzero(likeness.max(0) < _STRANGER_LIKENESS)}
    strangers = {
        language: [word for word in _top(language, most // 2) if word in unlike] for language, most in COMMONEST.items()
    }
    levels = np.rint(vectors * DIMENSIONS**0.5 / STEP).astype(np.int8)
    return Vocabulary(words, count, levels, synonyms, strangers)
