"""GeoJSON (RFC 7946): the circuit is the longest line or polygon, once lines that meet end to end are joined."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...system.errors import first_line
from ...system.fixed import Floats
from ..faults import TrackError
from ..survey import steps
from .sketch import Sketch, check_count, from_degrees, pairs, sure_name, text_of

_MOST_LINES = 1_000


class Line(NamedTuple):
    places: Floats  # (n, 2) longitudes and latitudes
    name: str

    @property
    def is_closed(self) -> bool:
        return bool((self.places[0] == self.places[-1]).all())

    @property
    def length_m(self) -> float:
        return float(steps(from_degrees(self.places)).sum())


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _lines(node: Any, name: str) -> Iterator[Line]:
    if not isinstance(node, dict):
        return
    for holder in (node, node.get("properties")):
        if isinstance(holder, dict):
            name = next((text for key, text in holder.items() if key.lower() == "name" and isinstance(text, str)), name)
    coordinates = _items(node.get("coordinates"))
    match node.get("type"):
        case "LineString":
            parts = [coordinates]
        case "MultiLineString":
            parts = coordinates
        case "Polygon":
            parts = coordinates[:1]  # the others are holes
        case "MultiPolygon":
            parts = [ring for polygon in coordinates for ring in _items(polygon)[:1]]
        case _:
            parts = []
    for part in parts:
        if len(_items(part)) > 1:
            yield Line(pairs(part), name)
    for child in [*_items(node.get("features")), *_items(node.get("geometries")), node.get("geometry")]:
        yield from _lines(child, name)


def _joined(lines: list[Line]) -> list[Line]:
    """A map cuts a circuit into pieces. Where two go on from one end, such as a pit lane, the file's first is taken."""
    chains = [line for line in lines if line.is_closed]
    pieces = [line for line in lines if not line.is_closed]
    while pieces:
        chain = pieces.pop(0)
        while pieces and not chain.is_closed:
            ends = np.array([piece.places[[0, -1]] for piece in pieces])
            end, index = np.nonzero((ends == chain.places[-1]).all(axis=2).T)
            if len(index) == 0:
                break
            places = pieces.pop(index[0]).places
            onward = places[::-1] if end[0] else places
            chain = chain._replace(places=np.concatenate([chain.places, onward[1:]]))
        chains.append(chain)
    return chains


def read(data: bytes) -> Sketch:
    decoded = text_of(data)
    try:
        lines = list(_lines(json.loads(decoded.text), ""))
    except (ValueError, RecursionError) as error:
        raise TrackError(f"it is not valid JSON: {first_line(error)}") from error
    if not lines:
        raise TrackError("it has no LineString or Polygon")
    if len(lines) > _MOST_LINES:
        raise TrackError(f"it has more than {_MOST_LINES:,} lines; keep only the circuit's")
    check_count(sum(len(line.places) for line in lines))
    longest, *others = sorted(_joined(lines), key=lambda line: -line.length_m)
    if rivals := [line for line in others if line.is_closed and line.length_m > longest.length_m / 2]:
        raise TrackError(f"it holds {len(rivals) + 1} circuits; keep only the one that you want")
    return Sketch(from_degrees(longest.places), sure_name(longest.name, decoded))
