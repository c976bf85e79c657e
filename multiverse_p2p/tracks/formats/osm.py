"""OpenStreetMap's own files: the XML of its site and of JOSM, and the JSON of Overpass."""

from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element

from ...system.text import Text
from ..faults import TrackError
from .maps import Member, from_ways, tagged_way, tags_of
from .markup import parse
from .sketch import Sketch, written_pairs

Record = dict[str, Any]


def _records(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def from_elements(value: object, source: Text) -> Sketch:
    """In the order of their ids, so that the file's own order decides nothing."""
    kinds = defaultdict(list)
    for element in _records(value):
        kinds[str(element.get("type"))].append(element)
    nodes = {str(node.get("id")): node for node in kinds["node"]}
    found: dict[str, Record] = {}
    members = defaultdict(list)
    for relation in kinds["relation"]:
        tags = tags_of(relation.get("tags"))
        for member in _records(relation.get("members")):
            if member.get("type") == "way":
                members[str(member.get("ref"))].append(Member(str(member.get("role", "")), tags))
                found[str(member.get("ref"))] = member
    for way in kinds["way"]:
        found[str(way.get("id"))] = found.get(str(way.get("id")), {}) | way
    ways = []
    for key, way in sorted(found.items()):
        references = way["nodes"] if isinstance(way.get("nodes"), list) else []
        points = _records(way.get("geometry")) or [nodes.get(str(reference), {}) for reference in references]
        if len(points) > 1 and all(points):
            places = written_pairs([(str(point.get("lon")), str(point.get("lat"))) for point in points])
            ways.append(tagged_way(places, tags_of(way.get("tags")), members[key]))
    if not ways:
        raise TrackError("it has no ways with their points; in Overpass, end the query with `out geom`")
    return from_ways(ways, source)


def _record(element: Element) -> Record:
    """As Overpass would write it in JSON."""
    points = [point.attrib for point in element.findall("nd")]
    return {
        "type": element.tag,
        **element.attrib,
        "tags": {tag.get("k", ""): tag.get("v") for tag in element.findall("tag")},
        "nodes": [point.get("ref") for point in points],
        "geometry": [point for point in points if "lat" in point],
        "members": [_record(member) for member in element.findall("member")] if element.tag == "relation" else [],
    }


def read(data: bytes) -> Sketch:
    root, source = parse(data, "OpenStreetMap XML")
    return from_elements([_record(element) for element in root if element.get("action") != "delete"], source)
