"""The vocabulary, and what the pretrained sentence encoder makes of each of its words."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
import wordfreq
from transformers import AutoModel, AutoTokenizer

from ...language.spelling import HAN, folded
from ...system.fixed import Array

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
COMMONEST = {"en": 26_000, "es": 13_000, "de": 13_000, "fr": 12_000, "zh": 9_000}
_WORD = re.compile(f"[a-z]+|[{HAN}]{{1,4}}")
_BATCH = 512


def common_words() -> dict[str, str]:
    """From each folded word to its spelling, in the language where it ranks highest."""
    ranked = [
        (rank, word, language)
        for language, count in COMMONEST.items()
        for rank, word in enumerate(wordfreq.top_n_list(language, count))
    ]
    spellings: dict[str, str] = {}
    for _, word, language in sorted(ranked):
        if _WORD.fullmatch(folded(word)):
            spellings.setdefault(folded(word), word.capitalize() if language == "de" else word)
    return spellings


def _encoded(texts: Sequence[str]) -> Array:
    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    model = AutoModel.from_pretrained(TEACHER).eval()
    as_given = tokenizer(list(texts))["input_ids"]
    in_lower_case = tokenizer([text.lower() for text in texts])["input_ids"]
    tokens = [min(pair, key=len) for pair in zip(in_lower_case, as_given, strict=True)]  # a German noun has its capital
    lengths = np.array([len(one) for one in tokens])
    vectors = np.empty((len(texts), model.config.hidden_size), np.float16)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for batch in np.array_split(rows, -(-len(rows) // _BATCH)):
            with torch.inference_mode():  # in float32, since most CPUs emulate bfloat16
                states = model(torch.tensor([tokens[row] for row in batch])).last_hidden_state
            vectors[batch] = states.mean(1).numpy()
    return vectors


def vectors_of(spellings: Sequence[str], cache: Path) -> Array:
    """(words, 384). Only those that the cache lacks are put to the teacher."""
    known: Mapping[str, Array] = {}
    if cache.exists():
        with np.load(cache) as saved:
            known = dict(zip(saved["spellings"].tolist(), saved["vectors"], strict=True))
    if missing := sorted(set(spellings) - set(known)):
        known = {**known, **dict(zip(missing, _encoded(missing), strict=True))}
        np.savez(cache, spellings=np.array(list(known)), vectors=np.stack(list(known.values())))
    return np.stack([known[spelling] for spelling in spellings]).astype(np.float32)
