"""Tables of numbers in text, as spreadsheets and data loggers write them.

Any separator and encoding will do. Titles, unit rows, comments and totals are passed over, and a comma may be the
decimal mark. What is ambiguous or damaged raises TableError, with its line.
"""

import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .errors import MultiverseError
from .fixed import Floats, Ints
from .text import decode

MOST_LINES = 2_000_000  # five and a half hours at 100 Hz
LONGEST_LINE = 100_000
_LONGEST_PREAMBLE = 1_000  # rows above the first row of numbers; a logger may list every channel there
_LONGEST_TITLE = 3  # rows above a header that may look like the rows below it
_SAMPLE_CHARACTERS = 200_000  # in which the separator and the header are looked for

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.' ])\d{3}(\1\d{3})*(?!\1)[.,]\d+", re.ASCII)  # 1,234.5 or 1.234,5
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_NOTHING = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)")
_SUMMARY = re.compile(r"(grand )?total|sum\b|average|mean|count", re.IGNORECASE)
_SWALLOWED_ROW = re.compile(r"\n[-+.,\d]+[,;|\s]+[-+.]?\d")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


class TableError(MultiverseError):
    """The message speaks of "it" and of lines: the caller names the file."""


class Heading(NamedTuple):
    text: str  # as it is written: "GPS_Speed (km/h)"
    name: str  # its words outside brackets, in lower case: "gps speed"
    unit: str  # from its brackets or else the row below it, in lower case: "km/h"


class Row(NamedTuple):
    number: int  # of its line in the file
    cells: list[str]

    @property
    def numeric(self) -> list[int]:
        """The columns that hold a number."""
        return [index for index, cell in enumerate(self.cells) if _is_number(_bare(cell))]


class Numbers(NamedTuple):
    values: Floats  # (rows, columns)
    lines: Ints  # each row's line in the file


def _bare(cell: str) -> str:
    return cell.strip().removesuffix(" m").removesuffix("°")


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def _has_numbers(row: Row, least: int) -> bool:
    numbers = filter(_is_number, map(_bare, row.cells))
    return len(list(itertools.islice(numbers, least))) == least


def _is_comment(row: Row) -> bool:
    first = row.cells[0].strip()
    return first.startswith("#") and not _SPREADSHEET_ERROR.fullmatch(first)


def _rows(lines: Iterable[str], separator: str, first_number: int = 1) -> Iterator[Row]:
    """Those that have anything in them. A quoted cell may go on over several lines."""
    reader = csv.reader((line.strip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    number = first_number
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(number, cells)
            number = first_number + reader.line_num
    except csv.Error as error:
        raise TableError(f"line {number} opens a quotation mark and does not close it") from error


def _refuse_ambiguous(lines: list[int], cells: list[str]) -> None:
    """1,234 is a decimal only if some other cell of its column shows that the comma is the decimal mark."""
    doubtful = set(filter(_THOUSANDS_OR_DECIMAL.fullmatch, cells))
    if not doubtful:
        return
    others = set(cells) - doubtful
    marks = set("".join(filter(_NUMBER.fullmatch, others))) & set(".,")
    if not marks and not any(cell.strip("-+0") for cell in others if _is_number(cell)):
        return  # every cell has three decimals
    for line, cell in zip(lines, cells, strict=True):
        if cell in doubtful and cell[-4] not in marks and (marks or cell[-4] == ","):
            raise TableError(f"line {line} has {cell}, which may mean thousands; write numbers without grouping")


def _column(lines: list[int], cells: list[str], index: int, gaps: bool, strict: bool) -> list[float]:
    values = []
    for line, cell in zip(lines, cells, strict=True):
        if _NUMBER.fullmatch(cell):
            value = float(cell.replace(",", "."))
        elif grouped := _GROUPED.fullmatch(cell):
            value = float(cell.replace(grouped[1], "").replace(",", "."))
        elif gaps and cell.lower() in _NOTHING:
            value = math.nan
        else:
            value = math.inf
        if strict and math.isinf(value):
            raise TableError(f"line {line} should have a number in column {index + 1}, and has {cell[:40]!r}")
        values.append(value)
    try:
        _refuse_ambiguous(lines, cells)
    except TableError:
        if strict:
            raise
        return [math.inf] * len(values)
    return values


@dataclass(frozen=True)
class Table:
    """A log may have hundreds of columns, so only those that are asked for are kept and turned into numbers."""

    headings: list[Heading]  # none, if it has no header
    header_line: int
    first_rows: list[Row]  # a few of the rows of numbers, to look at
    separator: str
    lines: list[str]

    def numbers(self, columns: Sequence[int], *, gaps: bool = False, strict: bool = True) -> Numbers:
        """Each call reads the whole text, so ask once.

        With `gaps`, a cell that is empty or says so is NaN. Without `strict`, a faulty one is infinite.
        """
        lines: list[int] = []
        picked: list[list[str]] = [[] for _ in columns]
        count = 0  # of the rows up to the last that is not a note or a total
        for row in self._body():
            lines.append(row.number)
            for cells, index in zip(picked, columns, strict=True):
                cells.append(_bare(row.cells[index]) if index < len(row.cells) else "")
            if count == 0 or (_has_numbers(row, 1) and not _SUMMARY.match(row.cells[0])):
                count = len(lines)
        del lines[count:]
        values = [_column(lines, picked[place][:count], index, gaps, strict) for place, index in enumerate(columns)]
        return Numbers(np.array(values, float).reshape(len(columns), count).T, np.array(lines, np.int64))

    def _body(self) -> Iterator[Row]:
        start = self.first_rows[0].number
        header = [heading.text for heading in self.headings]
        for row in _rows(itertools.islice(self.lines, start - 1, None), self.separator, start):
            if _is_comment(row) or ([row.cells[0].strip()] == header[:1] and not _has_numbers(row, 2)):
                continue
            if _SWALLOWED_ROW.search("".join(row.cells)):
                raise TableError(f"line {row.number} opens a quotation mark and does not close it")
            yield row


def _lines(data: bytes) -> list[str]:
    if max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES:
        raise TableError(f"it has more than {MOST_LINES:,} lines")
    text = decode(data).text  # only titles and notes have letters beyond ASCII, so a wrong guess does no harm
    if "\0" in text:
        raise TableError("it is not text that can be read; save it as UTF-8")
    lines = unicodedata.normalize("NFKC", text).replace("\u2212", "-").splitlines()
    if max(map(len, lines), default=0) > LONGEST_LINE:
        raise TableError(f"it has a line of more than {LONGEST_LINE:,} characters; give one point a line")
    return lines


def _sample(lines: list[str]) -> list[str]:
    """The lines at the top, and enough of them to get past any preamble."""
    rows = characters = 0
    for index, line in enumerate(lines):
        if rows > 2 * _LONGEST_PREAMBLE or (characters > _SAMPLE_CHARACTERS and rows > _LONGEST_PREAMBLE // 10):
            return lines[:index]
        rows += bool(line.strip(" \t,;|"))
        characters += len(line)
    return lines


def _separator(sample: list[str]) -> str:
    """The one that gives most rows two numbers. A comma comes late, since it may be a decimal one."""

    def score(separator: str) -> int:
        return sum(_has_numbers(row, 2) for line in sample if separator in line for row in _rows([line], separator))

    return max(";\t|, ", key=score)


def _headings(header: Row, units: Sequence[str] = ()) -> list[Heading]:
    headings = []
    for cell, below in zip(header.cells, itertools.chain(units, itertools.repeat("")), strict=False):
        words = re.findall(r"[^\W_]+", _BRACKETS.sub(" ", cell).casefold())
        unit = next(iter(_BRACKETS.findall(cell)), below.strip("()[] "))
        headings.append(Heading(cell.strip(), " ".join(words), unit.strip().casefold()))
    return headings


def _first_rows(rows: list[Row]) -> list[Row]:
    """From the first row of numbers on. A row above it that might be a damaged one is kept, to be refused."""
    rows = [row for row in rows if not _is_comment(row)]
    first = next((index for index, row in enumerate(rows) if _has_numbers(row, 2)), None)
    if first is None:
        return []
    while first > 0 and len(rows[first - 1].cells) > 1 and rows[first - 1].numeric:
        first -= 1
    return rows[first : first + 20]


def _known_header(rows: list[Row], is_header: Callable[[list[Heading]], bool]) -> Row | None:
    """A title may happen to use a header's words, so the widest wins, and then the first."""
    found = []
    for index, row in enumerate(rows[:_LONGEST_PREAMBLE]):
        if len(row.cells) < 2 or _has_numbers(row, 2) or not is_header(_headings(row)):
            continue
        if below := _first_rows(rows[index + 1 : index + 100]):
            numeric = below[0].numeric
            if sum(above.numeric == numeric for above in rows[:index] if not _is_comment(above)) > _LONGEST_TITLE:
                break  # the table began long ago
            found.append(row)
    return max(found, key=lambda row: sum(map(bool, row.cells)), default=None)


def _any_header(rows: list[Row]) -> Row | None:
    """The first row of words, above the numbers, that has a word for each of their columns."""
    for first in _first_rows(rows)[:1]:
        for row in rows[: rows.index(first)]:
            if all(index < len(row.cells) and row.cells[index].strip() for index in first.numeric):
                return row
    return None


def read_table(data: bytes, is_header: Callable[[list[Heading]], bool] = lambda headings: False) -> Table:
    """`is_header` knows a header by its names. It lets one be found below a logger's titles, which have numbers too."""
    lines = _lines(data)
    sample = _sample(lines)
    separator = _separator(sample)
    rows = list(_rows(sample, separator))
    header = _known_header(rows, is_header) or _any_header(rows)
    below = rows[rows.index(header) + 1 :] if header else rows
    if not (first_rows := _first_rows(below)):
        raise TableError("it has no rows of numbers")
    if header is None:
        return Table([], 0, first_rows, separator, lines)
    between = [row.cells for row in below[: below.index(first_rows[0])] if row.cells != header.cells]
    headings = _headings(header, between[0] if between else ())
    return Table(headings, header.number, first_rows, separator, lines)
