"""Numbers, multiples and durations in folded text. They are read by rule, and the model sees only a mark for each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

TIME, PERCENT, TIMES, FRACTION, NUMBER = MARKS = ("<time>", "<percent>", "<times>", "<fraction>", "<number>")

# English, Spanish, German and French.
_NUMBER_WORDS = {
    1: "one a an uno un una eins ein eine einen une",
    2: "two dos zwei deux",
    3: "three tres drei trois",
    4: "four cuatro vier quatre",
    5: "five cinco funf fuenf cinq few unos einige paar quelques",
    6: "six seis sechs",
    7: "seven siete sieben sept",
    8: "eight ocho acht huit",
    9: "nine nueve neun neuf",
    10: "ten diez zehn dix",
    11: "eleven elf onze",
    12: "twelve doce zwolf douze",
    13: "thirteen",
    14: "fourteen",
    15: "fifteen quince funfzehn quinze",
    16: "sixteen",
    17: "seventeen",
    18: "eighteen",
    19: "nineteen",
    20: "twenty veinte zwanzig vingt",
    25: "veinticinco funfundzwanzig",
    30: "thirty treinta dreissig trente",
    40: "forty cuarenta vierzig quarante",
    50: "fifty cincuenta funfzig cinquante",
    60: "sixty sesenta sechzig soixante",
    70: "seventy setenta siebzig",
    80: "eighty ochenta achtzig",
    90: "ninety noventa neunzig",
    100: "hundred cien hundert cent",
}
_VALUES = {word: value for value, words in _NUMBER_WORDS.items() for word in words.split()}
_HAN_DIGITS = {**{digit: value for value, digit in enumerate("零一二三四五六七八九")}, "两": 2, "几": 5}
_HAN_UNITS = {"十": 10, "百": 100}

_START = "(?<![a-z0-9])"
_END = "(?![a-z])"
_WORD = f"(?:{'|'.join(sorted(_VALUES, key=len, reverse=True))})"
_DIGITS = r"(?:\d{1,9}(?:[.,]\d{1,9})?|\.\d{1,9})"
_HAN = f"[{''.join([*_HAN_DIGITS, *_HAN_UNITS])}]{{1,6}}"
_COUNT = f"({_START}(?:{_DIGITS}|{_WORD}(?:[ -](?:y )?{_WORD})?)|{_HAN})"
_MINUTES = f"(?:(?:minut[eo][sn]?|mins?){_END}|分钟)"
_SECONDS = f"(?:(?:second(?:e?s|e)?|secs?|segundos?|segs?|sekunden?|sek){_END}(?! place)|秒钟?)"


class Amount(NamedTuple):
    mark: str
    value: float  # seconds, or a multiple: 20% is 0.2


class _Form(NamedTuple):
    pattern: str  # with a group for the count, if it has one
    mark: str
    unit: float


def _words(pattern: str) -> str:
    return f"{_START}(?:{pattern}){_END}"


# Of two that begin at one place, the first wins.
_FORMS = (
    _Form(f"{_START}(?:half a|medio|eine halbe|une demi)[ -]{_MINUTES}|半分钟", TIME, 30),
    _Form(f"{_START}a couple (?:of )?{_SECONDS}", TIME, 2),
    _Form(_words("(?<=for )a (?:while|bit|moment)|un rato|eine weile"), TIME, 15),
    _Form(f"{_COUNT}[ -]?{_MINUTES}", TIME, 60),
    _Form(f"{_COUNT}[ -]?{_SECONDS}", TIME, 1),
    _Form(f"{_START}({_DIGITS}) ?s{_END}", TIME, 1),
    _Form(f"{_COUNT} ?(?:%|(?:per ?cent|por ?ciento|prozent|pour ?cent){_END})", PERCENT, 0.01),
    _Form(f"百分之({_DIGITS}|{_HAN})", PERCENT, 0.01),
    _Form(f"(?!einfach){_COUNT}[ -]?(?:(?:times|veces|fach[a-z]*|fois){_END}|倍)", TIMES, 1),
    _Form(f"{_START}({_DIGITS}) ?(?:x|mal){_END}", TIMES, 1),
    _Form(f"(?:{_START}x|[*\u00d7]) ?({_DIGITS})", TIMES, 1),
    _Form(_words("twice|zweimal|(?:doubl|dobl|dupli[cq]|(?:ver)?dopp)[a-z]*") + "|[加翻双]倍", TIMES, 2),
    _Form(_words("thrice|dreimal|(?:tripl|trebl|verdreifach)[a-z]*"), TIMES, 3),
    _Form(_words("(?:quadrupl|cuadrupl|vervierfach)[a-z]*"), TIMES, 4),
    _Form(_words("half|halve[ds]?|mitad|halb(?:e[mnrs]?|ier[a-z]*)?|halfte|moitie|1/2") + "|[一减]半", FRACTION, 0.5),
    _Form(_words("three quarters|3/4"), FRACTION, 0.75),
    _Form(_words("(?:a |one |un |ein )?(?:quarter|cuarto|viertel|quart)|1/4") + "|四分之一", FRACTION, 0.25),
    _Form(_words("(?:a|one) third|(?:un |ein )?(?:tercio|drittel|tiers)|1/3") + "|三分之一", FRACTION, 1 / 3),
    _Form(f"(?:(?<=by )|(?<=par ))(two|three|four|deux|trois|quatre){_END}", NUMBER, 1),
    _Form(f"{_START}({_DIGITS}){_END}", NUMBER, 1),
)
_PATTERNS = [re.compile(form.pattern) for form in _FORMS]
_ANY = re.compile("|".join(f"(?:{form.pattern})" for form in _FORMS))


def _han_count(text: str) -> int:
    total = digit = 0
    for letter in text:
        if letter in _HAN_UNITS:
            total += (digit or 1) * _HAN_UNITS[letter]
            digit = 0
        else:
            digit = _HAN_DIGITS[letter]
    return total + digit


def _count(text: str) -> float:
    if re.fullmatch(_HAN, text):
        return _han_count(text)
    if re.fullmatch(_DIGITS, text):
        return float(text.replace(",", "."))
    first, *rest = (_VALUES[word] for word in re.findall(_WORD, text))
    if not rest:
        return first
    return first + rest[0] if first > rest[0] else first * rest[0]  # twenty five, or two hundred


def with_amounts(text: str) -> Iterator[str | Amount]:
    """The text, in order, with each amount taken out of it."""
    text = re.sub(r"(?<![\w-])-(?=\d)", " minus ", text)
    done = 0
    for found in _ANY.finditer(text):
        for form, pattern in zip(_FORMS, _PATTERNS, strict=True):
            if match := pattern.match(text, found.start()):
                yield text[done : found.start()]
                yield Amount(form.mark, form.unit * (_count(match[1]) if pattern.groups else 1))
                done = found.end()
                break
    yield text[done:]
