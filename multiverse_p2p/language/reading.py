"""A line as the model sees it: known words, and a mark in place of each name and amount."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .amounts import MARKS, Amount, with_amounts
from .spelling import UNKNOWN, Speller, folded

NAME = "<name>"
SIGNS = (UNKNOWN, NAME, *MARKS, ",", "?")  # what a vocabulary has beside its words
_COLOURS = (
    "orange naranja orangen oranges 橙 橙色",
    "blue azul blau blaue blauen blaues bleu bleue 蓝 蓝色",
    "green verde grun grune grunen grunes vert verte 绿 绿色",
    "pink rosa pinke pinken pinkes rose 粉 粉色 粉红 粉红色",
)
_SEAT_OF_COLOUR = {word: seat for seat, words in enumerate(_COLOURS) for word in words.split()}
_NUMBERED = "(?:player|jugador|spieler|joueur|玩家) ?"
_FIRST = re.compile(r"\b(?:1st|p1)\b")


class Token(NamedTuple):
    word: str
    seat: int | None = None  # that it names, if the model takes it for a name
    value: float = 0.0  # of an amount


def _with_names(text: str, names: Sequence[str]) -> Iterator[str | Token]:
    """A colour stays a word, since the sky may be blue too."""
    seats = {folded(name).strip(): seat for seat, name in enumerate(names)}
    spelled = sorted((name for name in seats if name and name not in _SEAT_OF_COLOUR), key=len, reverse=True)
    choices = "|".join([f"{_NUMBERED}([1-8])", *map(re.escape, spelled)])
    done = 0
    for found in re.finditer(f"(?<![a-z0-9])({choices})(?:'?s)?(?![a-z0-9'])", text):
        yield text[done : found.start()]
        yield Token(NAME, seats[found[1]] if found[1] in seats else int(found[2]) - 1)
        done = found.end()
    yield text[done:]


def _tokens(text: str, speller: Speller) -> Iterator[Token]:
    for part in with_amounts(_FIRST.sub("first", text)):
        if isinstance(part, Amount):
            yield Token(part.mark, value=part.value)
        else:
            yield from (Token(word, _SEAT_OF_COLOUR.get(word)) for word in speller.words(part))


def read(line: str, names: Sequence[str], speller: Speller) -> list[Token]:
    tokens: list[Token] = []
    for part in _with_names(folded(line), names):
        for token in _tokens(part, speller) if isinstance(part, str) else [part]:
            if token.word != "," or (tokens and tokens[-1].word != ","):
                tokens.append(token)
    return tokens[:-1] if tokens and tokens[-1].word == "," else tokens
