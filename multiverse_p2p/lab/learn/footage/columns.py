"""Which column of a log is which, by its heading or by the user's word."""

import dataclasses
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....system.errors import MultiverseError, cause
from ....system.files import MB, read_at_most
from ....system.fixed import Floats
from ....system.tables import Heading, Table, TableError, read_table
from .hints import LogHints
from .units import UNIT_WORDS, is_unit_of

POSITION = ("x", "y", "z")
QUATERNION = ("qx", "qy", "qz", "qw")
CONTROLS = ("throttle", "brake", "steer")
_MOST_BYTES = 1024 * MB
_EARTH_RADIUS_M = 6_371_000

# Each role's names, without spaces or idle words. A name after a bar counts only if none before it is there.
_NAMES = {
    "time": "time t timestamp | seconds sec secs s ms millis milliseconds elapsed elapsedtime timeelapsed sessiontime "
    "gametime simtime racetime totaltime clock zeit temps tiempo tempo ts datetime | laptime curlaptime | frame tick",
    "x": "x px | east easting",
    "y": "y py | north northing",
    "z": "z pz | height alt altitude elevation up",
    "latitude": "lat latitude",
    "longitude": "lon lng longitude long",
    "yaw": "yaw | heading hdg psi azimuth bearing direction gier gierwinkel",
    "pitch": "pitch | theta nick nickwinkel",
    "roll": "roll | bank phi wank wankwinkel rollwinkel",
    **{f"q{axis}": f"q{axis} quat{axis} quaternion{axis} | {axis}rot rot{axis}" for axis in "xyzw"},
    "throttle": "throttle | gas accelerator thr throt tps acelerador accelerateur gaspedal | accel acc",
    "brake": "brake | brakes braking brk bremse frein freno | brakepressure brakepress",
    "steer": "steer steering | steeringwheel steerwheel str lenkung lenkwinkel volant volante | wheel",
    "speed": "speed | velocity vel groundspeed v",
}
ROLES = tuple(_NAMES)
_IDLE = re.compile(
    "pos|position|world|car|player|vehicle|ego|body|chassis|location|loc|coords?|coordinates?|global|gps|current|input"
    "|pedal|angle|euler|norm|normali[sz]ed|value|axis|cmd|command|control|amount|in|of|the"
)
_ROTATION = ("rot", "rotation", "orientation", "ori")
_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d[T ])?(\d+:)?\d+:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?", re.ASCII)


class Column(NamedTuple):
    heading: str
    unit: str  # empty if nobody states it
    signed: bool  # the user has given its sign


class Log(NamedTuple):
    name: str  # of its file
    columns: dict[str, Column]  # by role
    values: dict[str, Floats]  # by role, with NaN in empty cells


class NoPosesError(MultiverseError):
    """A table that does not say where a car was."""


def _name_and_unit(heading: Heading) -> tuple[str, str]:
    """ "m_worldPositionX_ft" gives x and ft."""
    bare = re.sub(r"[(\[].*", "", heading.text) or heading.text
    words = re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold())
    words = words[1:] if words[:1] == ["m"] else words
    unit = heading.unit
    if words and words[-1] in UNIT_WORDS:
        unit = unit or words[-1]
        words = words[:-1] or words
    words = [word for word in words if not _IDLE.fullmatch(word)]
    if len(words) == 1:  # "posx", "XPOS"
        words = [re.sub(r"^(?:world|car)?(?:pos|position)?([xyz])(?:pos|position)?$", r"\1", words[0])]
    if {"yaw", "pitch", "roll"} & set(words):
        words = [word for word in words if word not in _ROTATION]
    return "".join("rot" if word in _ROTATION else word for word in words), unit


def _candidates(role: str, headings: list[Heading]) -> list[int]:
    names = [_name_and_unit(heading)[0] for heading in headings]
    for rank in _NAMES[role].split("|"):
        if found := [index for index, name in enumerate(names) if name in rank.split()]:
            return found
    return []


def _pointed_at(role: str, word: str, table: Table) -> int | None:
    if word.lower() == "none":
        return None
    for index, heading in enumerate(table.headings):
        if word.casefold() in (heading.text.casefold(), heading.name, re.split(r" *[(\[]", heading.text.casefold())[0]):
            return index
    if re.fullmatch(r"\d{1,5}", word, re.ASCII) and 1 <= int(word) <= len(table.first_rows[0].cells):
        return int(word) - 1
    raise TableError(f"it has no column '{word}', which --column {role} asks for; {_listing(table)}")


def _listing(table: Table) -> str:
    if not table.headings:
        return "its columns have no headings, so count them from 1"
    texts = [heading.text[:30] for heading in table.headings if heading.text]
    return f"its columns are {', '.join(texts[:30])}{' and more' * (len(texts) > 30)}"


def _roles(table: Table, hints: LogHints) -> dict[str, int]:
    given = {role: _pointed_at(role, word.lstrip("+-"), table) for role, word in hints.columns.items()}
    roles = {role: index for role, index in given.items() if index is not None}
    found = {
        role: [index for index in _candidates(role, table.headings) if index not in given.values()]
        for role in ROLES
        if role not in given
    }
    has = {role for role in ROLES if role in roles or found.get(role)}
    needless = {"speed"} if len(found.get("speed", ())) > 1 else set()
    if "yaw" in has or not has >= set(QUATERNION):
        needless |= set(QUATERNION)
    needless |= {"latitude", "longitude"} if len(has & set(POSITION)) >= 2 else set()
    for role, indices in found.items():
        if len(indices) > 1 and role not in needless:
            one, other = (f"'{table.headings[index].text}' (column {index + 1})" for index in indices[:2])
            raise TableError(f"{one} and {other} could both be the {role}; choose with --column {role}=NUMBER")
        if indices and role not in needless:
            roles[role] = indices[0]
    return roles


def _check_enough(name: str, roles: dict[str, int], table: Table, hints: LogHints, poses: bool) -> None:
    placed = len(roles.keys() & set(POSITION)) >= 2 or {"latitude", "longitude"} <= roles.keys()
    if poses and not placed:
        raise NoPosesError(
            f"{name} does not say where the car was; "
            f"if it does, name the columns with --column x=HEADING and so on ({_listing(table)})"
        )
    for role in ("time", "yaw", *CONTROLS):
        excused = (role == "yaw" and ("qw" in roles or not poses)) or (role == "brake" and "brake" in hints.columns)
        if role not in roles and not excused:
            otherwise = ", or pass --column brake=none if the throttle's column has both" * (role == "brake")
            raise TableError(
                f"no column is known to be the {role}; name it with --column {role}=HEADING{otherwise} "
                f"({_listing(table)})"
            )


def _seconds(clock: re.Match[str]) -> str:
    if not clock[1]:
        parts = re.split("[-+Z]", clock[0])[0].split(":")
        return f"{sum(float(part) * 60**place for place, part in enumerate(reversed(parts))):.6f}"
    try:
        return f"{datetime.fromisoformat(clock[0]).replace(tzinfo=UTC).timestamp():.6f}"
    except ValueError:
        return clock[0]


def _in_metres(log: Log) -> Log:
    """Latitude and longitude as north and east. The origin is a whole degree, so that a track's logs share it."""
    latitude, longitude = (np.radians(log.values.pop(role)) for role in ("latitude", "longitude"))
    north_0, east_0 = (np.radians(np.round(np.degrees(np.nanmedian(angle)))) for angle in (latitude, longitude))
    log.values["x"] = _EARTH_RADIUS_M * np.cos(latitude) * np.sin(longitude - east_0)
    towards_pole = np.sin(latitude) * np.cos(north_0) - np.cos(latitude) * np.sin(north_0) * np.cos(longitude - east_0)
    log.values["y"] = _EARTH_RADIUS_M * towards_pole
    log.columns["x"] = log.columns.pop("longitude")._replace(unit="m")
    log.columns["y"] = log.columns.pop("latitude")._replace(unit="m")
    return log


def _read(path: Path, hints: LogHints, poses: bool) -> Log:
    named = {word.lstrip("+-").casefold() for word in hints.columns.values()}

    def is_header(headings: list[Heading]) -> bool:
        known = sum(bool(_candidates(role, headings)) for role in ROLES)
        return known + sum(heading.text.casefold() in named for heading in headings) >= 3

    table = read_table(read_at_most(path, _MOST_BYTES), is_header)
    roles = _roles(table, hints)
    _check_enough(path.name, roles, table, hints, poses)
    columns = {}
    for role, index in roles.items():
        heading = table.headings[index] if index < len(table.headings) else Heading(f"column {index + 1}", "", "")
        unit = hints.units.get(role, _name_and_unit(heading)[1]).casefold()
        columns[role] = Column(heading.text, unit, hints.columns.get(role, "").startswith(("+", "-")))
    if any(_CLOCK.fullmatch(cell.strip()) for cell in table.first_rows[0].cells[roles["time"] :][:1]):
        table = dataclasses.replace(table, lines=[_CLOCK.sub(_seconds, line) for line in table.lines])
        columns["time"] = columns["time"]._replace(unit="s")
    values = dict(zip(roles, table.numbers(list(roles.values()), gaps=True).values.T, strict=True))
    for role in roles:
        if np.isnan(values[role]).all():
            if role not in ("pitch", "roll", "speed"):
                raise TableError(f"its column '{columns[role].heading}' is empty")
            del values[role], columns[role]
        elif hints.columns.get(role, "").startswith("-"):
            values[role] = -values[role]
    log = Log(path.name, columns, values)
    return _in_metres(log) if {"latitude", "longitude"} <= roles.keys() else log


def read_log(path: Path, hints: LogHints, poses: bool = True) -> Log:
    """Without `poses`, the time and the controls are enough."""
    for flag, roles in (("--column", hints.columns), ("--unit", hints.units)):
        for role in roles.keys() - set(ROLES):
            raise MultiverseError(f"{flag} has no role '{role}'; the roles are {', '.join(ROLES)}")
    for role, unit in hints.units.items():
        if not is_unit_of(role, unit.casefold()):
            raise MultiverseError(f"--unit {role} cannot be '{unit}'; --help has examples")
    try:
        return _read(path, hints, poses)
    except (TableError, OSError) as error:
        raise MultiverseError(f"cannot read {path.name}: {cause(error)}") from error
