"""Tables from surveys, spreadsheets and lap timers: which two columns are the position, by their names and values."""

import math
import re
from typing import NamedTuple

import numpy as np

from ...system.fixed import Floats
from ...system.tables import Heading, Numbers, Table, TableError, read_table
from ..faults import TrackError
from .sketch import Sketch, counted, from_positions

_AXES = {
    "x": r"x|xm|east|easting|posx|positionx|worldpositionx",
    "y": r"y|ym|north|northing|posy|positiony|worldpositiony",
    "z": r"z|posz|positionz|worldpositionz",
    "lon": r"(gps)?(lon|lng|long|longitud(e|ine)?)|längengrad",
    "lat": r"(gps)?(lat|latitud(e|ine)?)|breitengrad",
}
_PLAIN_WORDS = {"gps", "gnss", "pos", "position", "coord", "coordinate", "m", "deg", "degrees", "decimal", "wgs"}
_OTHER_QUANTITY = re.compile(  # a heading with such a word is no position, whatever else it says
    r"acc|accel\w*|accuracy|g|gs|gf|g?forces?|gyro\w*|rate|rot|rotation|vel|velocity|speed|mag\w*|grav\w*|jerk|slip"
    r"|err|error|std|sigma|rpm|throttle|brake|boost|temp|press|pressure|gear|steer\w*|s|kph|mph"
)
_OTHER_UNITS = {"km", "cm", "mm", "ft", "feet", "yd", "mi", "miles", "px"}
_MOST_PAIRS = 4  # of each kind, whose values are looked at
_LEAST_SPREAD_M = 10.0
_WIDEST_DEGREES = 0.2  # across; more is no circuit, and less is no number of metres


class Columns(NamedTuple):
    x: int
    y: int
    in_degrees: bool = False


def _words(heading: Heading) -> list[str]:
    return re.findall(r"[^\W\d_]+", heading.text.casefold())


def _is_other_quantity(heading: Heading) -> bool:
    is_rate = heading.unit == "g" or "/s" in heading.unit
    return is_rate or any(map(_OTHER_QUANTITY.fullmatch, _words(heading)))


def _columns_of(axis: str, headings: list[Heading]) -> list[int]:
    """Those whose whole name is the axis come before those that also say something else."""
    found = []
    for index, heading in enumerate(headings):
        words = _words(heading)
        others = [word for word in words if not re.fullmatch(_AXES[axis], word)]
        if len(others) < len(words) and not _is_other_quantity(heading):
            found.append((bool(set(others) - _PLAIN_WORDS), index))
    return [index for _, index in sorted(found)]


def _named_columns(headings: list[Heading]) -> list[Columns]:
    named = []
    for x_axis, y_axis in (("x", "y"), ("lon", "lat")):
        pairs = zip(_columns_of(x_axis, headings), _columns_of(y_axis, headings), strict=False)
        named += [Columns(x, y, x_axis == "lon") for x, y in pairs if x != y][:_MOST_PAIRS]
    return named


def _is_header(headings: list[Heading]) -> bool:
    return bool(_named_columns(headings))


def _titles(table: Table, columns: Columns) -> str:
    return " and ".join(repr(table.headings[index].text[:30]) for index in columns[:2])


def _unnamed_columns(table: Table) -> Columns:
    """The first two of numbers, past any that only ever rise: a count or a time cannot go round a lap."""
    numeric = table.first_rows[0].numeric
    if len(numeric) < 2:
        return Columns(0, 1)
    whole = re.compile(r"-?\d+")
    if all(
        len(row.cells) >= 4 and all(whole.fullmatch(cell.strip()) for cell in row.cells) for row in table.first_rows
    ):
        raise TrackError("its commas may be decimal ones; separate the columns with semicolons, or head them x and y")
    for _ in range(2 * _MOST_PAIRS):
        if len(numeric) > 2 and (np.diff(table.numbers(numeric[:1]).values[:, 0]) >= 0).all():
            numeric.pop(0)
        else:
            break
    if any(_is_other_quantity(table.headings[index]) for index in numeric[:2] if index < len(table.headings)):
        raise TrackError(f"line {table.header_line} heads no column lat and lon, or x and y, so it has no positions")
    return Columns(numeric[0], numeric[1])


def _fixes(numbers: Numbers, columns: Columns) -> Floats:
    """A row between two fixes has no position. Half of one is damage, unless the logger was cut off in it."""
    missing = np.isnan(numbers.values)
    if (halves := np.flatnonzero(missing[:-1, 0] != missing[:-1, 1])).size:
        column = columns[int(missing[halves[0]].argmax())]
        raise TrackError(f"line {numbers.lines[halves[0]]} should have a number in column {column + 1}, and has none")
    return numbers.values[~missing.any(axis=1)]


def _in_metres(positions: Floats) -> Sketch:
    if np.abs(positions).max(initial=0) >= 1e9:
        raise TrackError(f"it has the number {np.abs(positions).max():g}, which is no position")
    sketch = from_positions(positions, in_degrees=False)
    if len(sketch.line) and 0 < np.ptp(sketch.line, axis=0).max() < _WIDEST_DEGREES:
        raise TrackError("its points are centimetres apart; if they are degrees, head the columns lat and lon")
    return sketch


def _sketch(table: Table, columns: Columns, numbers: Numbers) -> Sketch:
    headings = [table.headings[index] for index in columns[:2]]
    units = {word for heading in headings for word in [heading.unit, *_words(heading)]}
    positions = _fixes(numbers, columns)
    if columns.in_degrees:
        sketch = from_positions(np.degrees(positions) if units & {"rad", "radians"} else positions)
    elif others := units & _OTHER_UNITS:
        raise TrackError(f"line {table.header_line} says that it is in {min(others)}, and it must be in metres")
    else:
        sketch = _in_metres(positions)
    if empty := len(numbers.lines) - len(positions):
        sketch = sketch.after(f"passed over {counted(empty, 'row')} with no position")
    return sketch.after(f"read the columns {_titles(table, columns)}") if len(table.headings) > 2 else sketch


def _spread_m(sketch: Sketch) -> float:
    """The same however the line is turned."""
    return math.hypot(*sketch.line.std(axis=0)) if len(sketch.line) else 0.0


def _refuse_height(table: Table, columns: Columns, sketch: Sketch, z: Floats) -> None:
    """Many games have y up. Which way their z points differs, so taking it might give the lap's mirror image."""
    z = z[~np.isnan(z)]
    if len(z) and len(sketch.line) and min(np.ptp(sketch.line[:, 0]), np.ptp(z)) > 3 * np.ptp(sketch.line[:, 1]):
        name = table.headings[columns.y].text[:30]
        raise TrackError(f"its column {name!r} seems to be a height; head the two along the ground east and north")


def _best_named(table: Table, named: list[Columns]) -> Sketch:
    """Degrees are surely a position. Metres beside them are taken only if they tell of a line of the same size."""
    z_columns = _columns_of("z", table.headings)[:1]
    wanted = [index for columns in named for index in columns[:2]] + z_columns
    numbers = table.numbers(wanted, gaps=True, strict=False)
    sketches = {}
    faults = {}
    for place, columns in enumerate(named):
        try:
            own = numbers._replace(values=numbers.values[:, 2 * place : 2 * place + 2])
            if np.isinf(own.values).any():
                table.numbers(columns[:2], gaps=True)  # names the damaged cell
            sketches[columns] = _sketch(table, columns, own)
        except (TrackError, TableError) as error:
            faults[columns] = error
    moving = {columns: sketch for columns, sketch in sketches.items() if _spread_m(sketch) > _LEAST_SPREAD_M}
    if not moving and faults:
        raise faults[max(faults, key=lambda columns: columns.in_degrees)]
    degrees = next((columns for columns in moving if columns.in_degrees), None)
    for columns, sketch in (moving or sketches).items():
        if degrees is None and not columns.in_degrees and z_columns:
            _refuse_height(table, columns, sketch, numbers.values[:, -1])
        if degrees is None or math.isclose(_spread_m(sketch), _spread_m(moving[degrees]), rel_tol=0.02):
            break
    return sketch


def read(data: bytes) -> Sketch:
    table = read_table(data, _is_header)
    if named := _named_columns(table.headings):
        return _best_named(table, named)
    columns = _unnamed_columns(table)
    sketch = _in_metres(table.numbers(columns[:2]).values)
    if len(table.first_rows[0].numeric) == 2:
        return sketch
    return sketch.after(f"took columns {columns.x + 1} and {columns.y + 1} for x and y in metres")


def read_vbo(data: bytes) -> Sketch:
    """Racelogic's format, which other lap timers write too: minutes of arc, with west positive."""
    start = re.search(rb"\[column names\]", data, re.IGNORECASE)
    if start is None:
        raise TrackError("it has no [column names], which a .vbo file must have")
    table = read_table(b"\n" * data.count(b"\n", 0, start.end()) + data[start.end() :], _is_header)
    columns = next((columns for columns in _named_columns(table.headings) if columns.in_degrees), None)
    if columns is None:
        raise TrackError("it has no columns named lat and long")
    return from_positions(_fixes(table.numbers(columns[:2], gaps=True), columns) / [-60, 60])
