"""CSV as surveys and spreadsheets write it: x and y in metres, or columns headed latitude and longitude."""

import csv
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from ...system.fixed import Floats
from ..faults import TrackError
from .sketch import Sketch, check_count, from_degrees, pairs, text_of

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.' ])\d{3}(\1\d{3})*(?!\1)[.,]\d+", re.ASCII)  # 1,234.5 or 1.234,5
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)")
_SUMMARY = re.compile(r"(grand )?total|sum\b|average|mean|count", re.IGNORECASE)
_SWALLOWED_ROW = re.compile(r"\n[-+.,\d]+[,;|\s]+[-+.]?\d")
_METRES = ({"x", "xm", "east", "easting"}, {"y", "ym", "north", "northing"})
_DEGREES = ({"lon", "lng", "long", "longitude"}, {"lat", "latitude"})
_OTHER_UNITS = {"km", "cm", "mm", "ft", "feet", "yd", "mi", "miles", "px"}
_MOST_LINES = 300_000
_LONGEST_LINE = 4_000
_LONGEST_TITLE = 3  # rows with numbers that may stand above a header
_LONGEST_PREAMBLE = 200  # rows above the first point


class Row(NamedTuple):
    number: int  # of its line in the file
    cells: list[str]


class Columns(NamedTuple):
    x: int
    y: int
    in_degrees: bool = False


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def _numeric(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row.cells) if _is_number(cell)]


def _split(lines: list[str], separator: str) -> list[Row]:
    """The rows that have anything in them. A quoted cell may go on over several lines."""
    reader = csv.reader((line.strip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows = []
    number = 1
    for cells in reader:
        if any(cells := [cell.strip().removesuffix(" m") for cell in cells]):
            rows.append(Row(number, cells))
        number = reader.line_num + 1
    return rows


def _separator(lines: list[str]) -> str:
    """The one that gives most rows two numbers. A comma comes late, since it may be a decimal one."""
    sample = [line for line in lines if line.strip()][: 2 * _LONGEST_PREAMBLE]
    return max(";\t|, ", key=lambda separator: sum(len(_numeric(row)) >= 2 for row in _split(sample, separator)))


def _named_columns(header: Row) -> Columns | None:
    words = [set(re.findall("[a-z]+", cell.lower())) for cell in header.cells]
    for names in (_METRES, _DEGREES):
        x, y = ([index for index, cell in enumerate(words) if cell & axis] for axis in names)
        if not x or not y or x[0] == y[0]:
            continue
        if units := (words[x[0]] | words[y[0]]) & _OTHER_UNITS:
            raise TrackError(f"line {header.number} says that it is in {min(units)}, and it must be in metres")
        return Columns(x[0], y[0], in_degrees=names is _DEGREES)
    return None


def _unnamed_columns(rows: list[Row]) -> Columns:
    """The first two of numbers, past any that only ever rise: a count or a time cannot go round a lap."""
    numeric = _numeric(rows[0])
    if len(numeric) < 2:
        return Columns(0, 1)
    if all(len(row.cells) >= 4 and all(re.fullmatch(r"-?\d+", cell) for cell in row.cells) for row in rows[:20]):
        raise TrackError("its commas may be decimal ones; separate the columns with semicolons, or head them x and y")
    while len(numeric) > 2 and (np.diff(_column(rows, numeric[0])) >= 0).all():
        numeric.pop(0)
    return Columns(numeric[0], numeric[1])


def _value(cell: str) -> float:
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    return float(cell.replace(",", "."))


def _column(rows: list[Row], index: int) -> Floats:
    cells = [row.cells[index] if index < len(row.cells) else "" for row in rows]
    for row, cell in zip(rows, cells, strict=True):
        if not _is_number(cell):
            raise TrackError(f"line {row.number} should have a number in column {index + 1}, and has {cell[:40]!r}")
    _refuse_ambiguous(rows, cells)
    return np.array([_value(cell) for cell in cells])


def _refuse_ambiguous(rows: list[Row], cells: list[str]) -> None:
    """1,234 is a decimal only if some other cell of its column shows that the comma is the decimal mark."""
    doubtful = [(row, cell) for row, cell in zip(rows, cells, strict=True) if _THOUSANDS_OR_DECIMAL.fullmatch(cell)]
    plain = "".join(cell for cell in cells if _NUMBER.fullmatch(cell) and not _THOUSANDS_OR_DECIMAL.fullmatch(cell))
    marks = set(plain) & set(".,")
    if not marks and len(doubtful) == sum(cell.strip("-+0") != "" for cell in cells):
        return  # every cell has three decimals
    for row, cell in doubtful:
        if cell[-4] not in marks and (marks or cell[-4] == ","):
            raise TrackError(f"line {row.number} has {cell}, which may mean thousands; write numbers without grouping")


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(row.cells[0])


def _header(rows: list[Row]) -> tuple[Columns | None, int]:
    """The columns that a header names, and the index of the row below it. A title above may have numbers too."""
    numeric_rows = 0
    for index, row in enumerate(rows[:_LONGEST_PREAMBLE]):
        if len(_numeric(row)) >= 2:
            numeric_rows += not _is_comment(row)
        elif numeric_rows <= _LONGEST_TITLE and (columns := _named_columns(row)):
            return columns, index + 1
    return None, 0


def _body(rows: list[Row]) -> list[Row]:
    """Without the words above and below the points. A row that might be a damaged point is kept, to be refused."""
    whole = [index for index, row in enumerate(rows) if len(_numeric(row)) >= 2]
    if not whole:
        raise TrackError("it has no rows of x and y")
    first = whole[0]
    while first > 0 and len(rows[first - 1].cells) > 1 and _numeric(rows[first - 1]):
        first -= 1
    rows = rows[first:]
    while len(rows) > 1 and (not _numeric(rows[-1]) or _SUMMARY.match(rows[-1].cells[0])):
        rows.pop()
    for row in rows:
        if any(_SWALLOWED_ROW.search(cell) for cell in row.cells):
            raise TrackError(f"line {row.number} opens a quotation mark and does not close it")
    return rows


def _points(rows: list[Row]) -> Sketch:
    columns, below = _header(rows)
    header = rows[below - 1].cells if columns else []
    rows = _body([row for row in rows[below:] if not _is_comment(row) and row.cells != header])
    columns = columns or _unnamed_columns(rows)
    line = pairs(np.stack([_column(rows, columns.x), _column(rows, columns.y)], axis=1).tolist())
    if columns.in_degrees:
        return Sketch(from_degrees(line))
    if 0 < np.ptp(line, axis=0).max() < 0.2:
        raise TrackError("its points are centimetres apart; if they are degrees, head the columns lat and lon")
    return Sketch(line)


def read(data: bytes) -> Sketch:
    text = text_of(data).text  # only titles and notes have letters beyond ASCII, so a wrong guess does no harm
    lines = unicodedata.normalize("NFKC", text).replace("\u2212", "-").splitlines()
    if len(lines) > _MOST_LINES:
        raise TrackError(f"it has more than {_MOST_LINES:,} lines")
    if max(map(len, lines), default=0) > _LONGEST_LINE:
        raise TrackError(f"it has a line of more than {_LONGEST_LINE:,} characters; give one point a line")
    check_count(sum(bool(line) for line in lines) - _LONGEST_PREAMBLE)
    try:
        return _points(_split(lines, _separator(lines)))
    except csv.Error as error:
        raise TrackError(f"it is not valid CSV: {error}") from error
