"""A line's words, as a vocabulary has them: in spite of case, accents, slips of the finger and missing spaces."""

import re
import string
import unicodedata
from collections.abc import Collection, Container, Iterator

UNKNOWN = "<unknown>"
HAN = "\u3400-\u9fff"
_PIECE = re.compile(rf"[{HAN}]+|[^\W\d_{HAN}]+|[,?]")
_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "\u2019": "'", "`": "'", "\u00b4": "'"})
_LONGEST_HAN_WORD = 4
_SHORTEST_MENDED = 4
_SHORTEST_MENDED_TO_ANY = 7  # a shorter word is one slip away from too many
_SHORTEST_PART = 4
_LONGEST_WORD = 30


def folded(text: str) -> str:
    """In lower case, with no accents, and with full-width letters and digits as plain ones."""
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_LIGATURES))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def pieces(text: str) -> list[str]:
    """Of folded text: words, runs of Chinese, question marks, and a comma for any other stop."""
    text = re.sub(r"n't\b", "nt", text).replace("&", " and ").replace("+", " plus ")
    return _PIECE.findall(re.sub(r"[.;!\u3001\u3002]+", ",", text))


def is_han(word: str) -> bool:
    return re.match(f"[{HAN}]", word) is not None


def _slips(word: str) -> Iterator[str]:
    """What may have been meant, the likeliest first."""
    yield re.sub(r"(.)\1{2,}", r"\1\1", word)
    yield re.sub(r"(.)\1{2,}", r"\1", word)
    yield re.sub(r"([aou])e", r"\1", word)  # an umlaut, spelled out
    if len(word) < _SHORTEST_MENDED:
        return
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    yield from (head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1)
    yield from (head + tail[1:] for head, tail in cuts)
    yield from (head + letter + tail for head, tail in cuts for letter in string.ascii_lowercase)
    yield from (head + letter + tail[1:] for head, tail in cuts for letter in string.ascii_lowercase)


class Speller:
    def __init__(self, known: Container[str], taught: Collection[str]) -> None:
        """`taught` are the known words that the model was trained on, which a slip is likelier to have meant."""
        self._known = known
        self.taught = taught

    def words(self, text: str) -> list[str]:
        """Of folded text. Each is known, or is UNKNOWN."""
        return [word for piece in pieces(text) for word in self._words_in(piece)]

    def _words_in(self, piece: str) -> list[str]:
        if is_han(piece):
            return list(self._han_words(piece))
        if piece in self._known:
            return [piece]
        return (self._mended(piece) if len(piece) <= _LONGEST_WORD else None) or [UNKNOWN]

    def _han_words(self, run: str) -> Iterator[str]:
        """The longest known word at each place."""
        while run:
            size = next((size for size in range(_LONGEST_HAN_WORD, 0, -1) if run[:size] in self._known), 0)
            yield run[:size] if size else UNKNOWN
            run = run[size or 1 :]

    def _mended(self, word: str) -> list[str] | None:
        slips = list(_slips(word))
        if meant := next((slip for slip in slips if slip in self.taught), None):
            return [meant]
        for at in range(len(word) - _SHORTEST_PART, _SHORTEST_PART - 2, -1):
            if word[:at] in self._known and word[at:] in self._known:
                return [word[:at], word[at:]]
        meant = next((slip for slip in slips if slip in self._known), None)
        return [meant] if meant and len(word) >= _SHORTEST_MENDED_TO_ANY else None
