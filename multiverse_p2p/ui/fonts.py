"""Which font draws which part of a line. Names may be in any script that the system has a font for."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import pygame
import pygame.freetype

_OWN_FONT_SCALE = 0.6875  # pygame draws its own font this much smaller than it is asked to
# Tried before the rest of the system's fonts, since they sit well beside our own.
_PREFERRED = (
    "arial", "segoeui", "helveticaneue", "notosans", "dejavusans", "notosanscjkjp", "yugothic", "meiryo",
    "hiraginosans", "microsoftyahei", "pingfangsc", "malgungothic", "applesdgothicneo", "nanumgothic",
    "notosanshebrew", "notosansarabic", "notosansthai", "leelawadeeui", "thonburi", "tahoma", "nirmalaui",
)  # fmt: skip
# By the first word of a letter's Unicode name: the scripts that need shaping, and their ISO 15924 codes.
_SCRIPTS = {
    "HEBREW": "Hebr",
    "ARABIC": "Arab",
    "THAI": "Thai",
    "DEVANAGARI": "Deva",
    "BENGALI": "Beng",
    "TAMIL": "Taml",
    "GURMUKHI": "Guru",
    "GUJARATI": "Gujr",
    "ORIYA": "Orya",
    "TELUGU": "Telu",
    "KANNADA": "Knda",
    "MALAYALAM": "Mlym",
    "SINHALA": "Sinh",
    "LAO": "Laoo",
    "TIBETAN": "Tibt",
    "MYANMAR": "Mymr",
    "KHMER": "Khmr",
    "SYRIAC": "Syrc",
    "THAANA": "Thaa",
}
_RIGHT_TO_LEFT = ("Hebr", "Arab", "Syrc", "Thaa")
_JOINED_LETTER = re.compile(".[\u200c\u200d]*", re.DOTALL)  # a joiner belongs to the script of the letter before it


class Face(NamedTuple):
    path: str | None = None  # None is pygame's own
    script: str | None = None


class Run(NamedTuple):
    words: str
    face: Face


OWN = Face()


@lru_cache(64)
def font(size: int, italic: bool = False, face: Face = OWN) -> pygame.Font:
    made = pygame.Font(face.path, round(size * _OWN_FONT_SCALE) if face.path else size)
    made.italic = italic and face.path is None
    made.align = pygame.FONT_CENTER
    if face.script:
        made.set_script(face.script)
    if face.script in _RIGHT_TO_LEFT:
        made.set_direction(pygame.DIRECTION_RTL)
    return made


def _covers(path: str | None, letters: str) -> bool:
    pygame.freetype.init()
    try:
        return all(pygame.freetype.Font(path, 12).get_metrics(letters))
    except (OSError, RuntimeError, ValueError):  # not every file among the system's fonts is one that scales
        return False


def _system_fonts() -> Iterator[str]:
    installed = pygame.font.get_fonts()
    for name in dict.fromkeys([*(name for name in _PREFERRED if name in installed), *sorted(installed)]):
        if path := pygame.font.match_font(name, bold=True):
            yield path


def _script(letter: str) -> str | None:
    return _SCRIPTS.get(unicodedata.name(letter, "?").split()[0])


@lru_cache(512)
def _face_for(letters: str) -> Face | None:
    if letters.isascii() or (_script(letters[0]) is None and _covers(None, letters)):
        return OWN
    path = next((path for path in _system_fonts() if _covers(path, letters)), None)
    return Face(path, _script(letters[0])) if path else None


def _word_runs(word: str) -> Iterator[Run]:
    """A word is in one font where one will do. Otherwise its Latin letters and the rest are apart."""
    if not any(map(_script, word)) and (face := _face_for(word)):
        yield Run(word, face)
        return
    for _, letters in itertools.groupby(_JOINED_LETTER.findall(word), lambda one: (one.isascii(), _script(one[0]))):
        part = "".join(letters)
        yield Run(part, _face_for(part) or OWN)


def runs_of(line: str) -> list[Run]:
    """From left to right."""
    runs: list[Run] = []
    for word in re.findall(r" +|[^ ]+", line):
        for run in [Run(word, OWN)] if word.isspace() else _word_runs(word):
            same_script_before = len(runs) > 1 and runs[-1].words.isspace() and runs[-2].face == run.face
            if run.face.script in _RIGHT_TO_LEFT and same_script_before:
                runs[-2:] = [Run(runs[-2].words + runs[-1].words + run.words, run.face)]
            elif runs and runs[-1].face == run.face:
                runs[-1] = Run(runs[-1].words + run.words, run.face)
            else:
                runs.append(run)
    return runs
