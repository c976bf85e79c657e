"""Trains the model that reads typed lines, on the teacher's vectors for words and the lessons' lines."""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ...language.reading import SIGNS, read
from ...language.spelling import Speller, folded
from ...language.tagger import LAYERS, MODEL_FILE
from ...system.fixed import Array
from . import vocabulary
from .grammar import NAMES, Grammar
from .teacher import common_words
from .vocabulary import DIMENSIONS, STEP, Vocabulary

SHARES = {"en": 0.46, "es": 0.135, "de": 0.135, "fr": 0.135, "zh": 0.135}
_ENTRY_WIDTH = 96
_WIDTH = 88
_BATCH = 96
_RATE = 6e-3
_LONGEST = 26  # words
_MOST_CLAUSES = 5
_UNTAUGHT = 0.2  # the chance that a word is given by the teacher's vector alone
_SWAPPED = 0.1  # that it gives way to a synonym
_PADDED = 0.05  # that a clause gets a word that means nothing here
_KEY_SAMPLES = 2500


class Batch(NamedTuple):
    rows: Tensor  # (lines, words)
    clauses: Tensor  # each word's
    labels: Tensor  # (lines, clauses, tags)


class Student(nn.Module):
    """language/tagger.py runs it."""

    def __init__(self, words: Vocabulary, tags: int) -> None:
        super().__init__()
        self._vectors = torch.from_numpy(words.vectors).float() * STEP
        self._synonyms = torch.from_numpy(words.synonyms)
        self.entry = nn.Linear(DIMENSIONS, _ENTRY_WIDTH)
        self.taught = nn.Embedding(words.taught, _ENTRY_WIDTH)
        self.lstm = nn.LSTM(_ENTRY_WIDTH, _WIDTH, LAYERS, batch_first=True, bidirectional=True, dropout=0.1)
        self.exit = nn.Linear(2 * _WIDTH, tags)
        nn.init.zeros_(self.taught.weight)
        nn.init.normal_(self.taught.weight[: len(SIGNS)], std=0.6)
        nn.init.constant_(self.exit.bias, -4)

    def forward(self, rows: Tensor) -> Tensor:
        last = len(self._synonyms) - 1
        synonyms = self._synonyms[rows.clamp(max=last), torch.randint(self._synonyms.shape[1], rows.shape)]
        rows = torch.where((rows <= last) & (torch.rand(rows.shape) < _SWAPPED), synonyms, rows)
        is_taught = (rows < len(SIGNS)) | ((rows <= last) & (torch.rand(rows.shape) > _UNTAUGHT))
        vectors = self._vectors[rows]
        states = self.entry(vectors + 0.3 * torch.randn_like(vectors))
        states = states + self.taught(rows.clamp(max=last)) * is_taught[..., None]
        return self.exit(self.lstm(states)[0])


def _key_words(grammars: Mapping[str, Grammar], rng: random.Random) -> set[str]:
    """Those that mostly come with one order."""
    speller = Speller(common_words(), ())
    seen: Counter[str] = Counter()
    paired: Counter[tuple[str, str]] = Counter()
    for grammar in grammars.values():
        for _ in range(_KEY_SAMPLES):
            text, tags = grammar.phrase("request", rng)
            for word in set(speller.words(folded(text))):
                seen[word] += 1
                paired.update((word, what) for what in {tag.partition("=")[0] for tag in tags if "=" in tag})
    return {word for (word, _), count in paired.items() if count > 0.8 * seen[word]}


def _batches(
    grammars: Mapping[str, Grammar], words: Vocabulary, lines: int, rng: random.Random
) -> tuple[list[Batch], list[str]]:
    """Each has lines of one length. Also gives the tags."""
    speller = words.speller()
    row_of = {word: row for row, word in enumerate(words.words)}
    by_length = defaultdict(list)
    for language in tqdm(rng.choices(list(SHARES), list(SHARES.values()), k=lines), "lines", mininterval=30):
        phrases = grammars[language].line(rng)
        placed = []
        for number, phrase in enumerate(phrases):
            clause = [token.word for token in read(phrase.text, NAMES, speller)] or [","]
            if len(clause) > 2 and rng.random() < _PADDED:
                clause.insert(rng.randrange(len(clause) + 1), rng.choice(words.strangers[language]))
            placed += [(row_of[word], number) for word in clause]
        if len(placed) <= _LONGEST:
            by_length[len(placed)].append((placed, [phrase.tags for phrase in phrases]))
    tags = sorted({tag for group in by_length.values() for _, labels in group for label in labels for tag in label})
    batches = []
    for group in by_length.values():
        for start in range(0, len(group), _BATCH):
            part = group[start : start + _BATCH]
            labels = np.zeros((len(part), _MOST_CLAUSES, len(tags)), bool)
            for line, (_, clauses) in enumerate(part):
                for number, held in enumerate(clauses):
                    labels[line, number, [tags.index(tag) for tag in held]] = True
            rows, numbers = torch.tensor([placed for placed, _ in part]).unbind(2)
            batches.append(Batch(rows, numbers, torch.from_numpy(labels)))
    return batches, tags


def _train(student: Student, batches: list[Batch], epochs: int, rng: random.Random) -> None:
    optimiser = torch.optim.AdamW(student.parameters(), _RATE, (0.9, 0.98), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, epochs * len(batches), pct_start=0.08, anneal_strategy="linear", cycle_momentum=False
    )
    for epoch in range(epochs):
        total = 0.0
        for batch in tqdm(rng.sample(batches, len(batches)), f"epoch {epoch + 1}", mininterval=30):
            scores = student(batch.rows)
            places = batch.clauses[..., None].expand_as(scores)
            best = torch.full(batch.labels.shape, -30.0).scatter_reduce(1, places, scores, "amax")
            loss = nn.functional.binary_cross_entropy_with_logits(best, batch.labels.float(), reduction="sum") / _BATCH
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(student.parameters(), 2.0)
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"loss {total / len(batches):.3f}", flush=True)


def _packed(lines: list[str]) -> Array:
    return np.frombuffer("\n".join(lines).encode(), np.uint8)


def distil(out: Path, cache: Path, lines: int, epochs: int) -> None:
    rng = random.Random(0)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    grammars = {language: Grammar(language) for language in SHARES}
    words = vocabulary.build(grammars, _key_words(grammars, rng), cache)
    for language, grammar in grammars.items():
        grammar.fill_any(words.strangers[language] + ["zqxj"] * (len(words.strangers[language]) // 10))
    batches, tags = _batches(grammars, words, lines, rng)
    student = Student(words, len(tags))
    _train(student, batches, epochs, rng)
    student.entry.weight.data *= STEP
    weights = {name: tensor.numpy().astype(np.float16) for name, tensor in student.state_dict().items()}
    out.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(
        out / MODEL_FILE, words=_packed(words.words), tags=_packed(tags), vectors=words.vectors, **weights
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the model's folder")
    parser.add_argument("--cache", type=Path, default=Path("teacher.npz"), help="keeps the teacher's vectors")
    parser.add_argument("--lines", type=int, default=150_000)
    parser.add_argument("--epochs", type=int, default=2)
    distil(**vars(parser.parse_args()))
