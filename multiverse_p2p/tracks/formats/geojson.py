"""GeoJSON (RFC 7946): lines and polygons, with the tags that an export from OpenStreetMap gives them."""

import json
from collections.abc import Iterator
from typing import Any

from ...system.errors import first_line
from ..faults import TrackError
from ..ways import Way
from . import osm
from .maps import Member, Tags, from_ways, tagged_way, tags_of
from .sketch import Sketch, pairs, text_of


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _members(properties: dict[str, Any]) -> list[Member]:
    """As overpass turbo and osmtogeojson write them."""
    entries = _items(properties.get("@relations") or properties.get("relations"))
    return [Member(str(one.get("role", "")), tags_of(one.get("reltags"))) for one in entries if isinstance(one, dict)]


def _ways(node: Any, tags: Tags, members: list[Member]) -> Iterator[Way]:
    if not isinstance(node, dict):
        return
    if name := tags_of(node).get("name"):
        tags = {**tags, "name": name}
    if isinstance(properties := node.get("properties"), dict):
        tags = {**tags, **tags_of(properties.get("tags")), **tags_of(properties)}
        members = _members(properties)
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
            yield tagged_way(pairs(part), tags, members)
    for child in [*_items(node.get("features")), *_items(node.get("geometries")), node.get("geometry")]:
        yield from _ways(child, tags, members)


def read(data: bytes) -> Sketch:
    source = text_of(data)
    try:
        root = json.loads(source.text)
        ways = list(_ways(root, {}, []))
    except (ValueError, RecursionError) as error:
        raise TrackError(f"it is not valid JSON: {first_line(error)}") from error
    if ways:
        return from_ways(ways, source)
    if isinstance(root, dict) and "elements" in root:
        return osm.from_elements(root["elements"], source)
    raise TrackError("it has no LineString or Polygon")
