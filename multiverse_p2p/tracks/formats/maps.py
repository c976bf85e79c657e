"""What GeoJSON, KML and OpenStreetMap's own files share: ways with tags, of which some make the lap."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...system.fixed import Floats
from ...system.text import Text
from ..faults import TrackError
from ..ways import Choice, Way, choose
from .sketch import Sketch, check_count, check_degrees, counted, from_positions, sure_name

MOST_WAYS = 1_000
_MOST_CIRCUITS = 20
_SMALL_LAP_M = 600  # such a loop, among ways that are
_MOST_LEFT_OUT = 4  # so many times as long, is a roundabout beside a circuit that does not close
_PIT_TAG = re.compile(r"pits?([ _-]?(lane|entry|exit|road))?")
_PIT_NAME = re.compile(
    r"\bpit[ _-]?(lane|entry|exit|road|in\b|out\b|straat)|^pits?$|boxengasse|(voie|sortie|entrée) des stands|corsia box"
)
_ESCAPE = re.compile(r"long lap|penalty|joker|escape|run[ _-]?off|alternat|access|service")
_ONE_WAY = {"yes": 1, "true": 1, "1": 1, "-1": -1, "forward": 1, "backward": -1}
_AREA_KEYS = ("building", "landuse", "natural", "amenity", "barrier")

Tags = Mapping[str, str]


class Member(NamedTuple):
    """A way's place in one of OpenStreetMap's relations."""

    role: str
    relation: Tags


def tags_of(holder: object) -> dict[str, str]:
    items = holder.items() if isinstance(holder, dict) else ()
    return {key.lower(): str(value) for key, value in items if isinstance(value, str | int)}


def _is_street(tags: Tags) -> bool:
    return tags.get("highway", "raceway") != "raceway"


def _aside(tags: Tags, roles: list[str], is_member: bool) -> str:
    name = tags.get("name", "")
    is_pit_name = _PIT_NAME.search(name) and " with " not in name
    if is_pit_name or any(map(_PIT_TAG.fullmatch, [*roles, tags.get("raceway", ""), tags.get("service", "")])):
        return "pit lane"
    if any(map(_ESCAPE.search, roles)) or ("highway" in tags and not is_member and _ESCAPE.search(name)):
        return "side road"
    if _is_street(tags) and not is_member:
        return "street"
    is_ground = any(key in tags for key in _AREA_KEYS) or tags.get("leisure") == "sports_centre"
    return "outline" if tags.get("area") == "yes" or (is_ground and "highway" not in tags) else ""


def tagged_way(places: Floats, tags: Tags, members: Sequence[Member] = ()) -> Way:
    """The tags are OpenStreetMap's, for raceways and for relations of the type circuit."""
    name = tags.get("name", "")
    tags = {key: value.lower() for key, value in tags.items()}
    members = [one for one in members if one.relation.get("type") == "circuit" or "route" not in one.relation]
    roles = [tags.get("role", ""), *(member.role.lower() for member in members)]
    directions = [*roles, "" if _is_street(tags) else tags.get("oneway", "")]  # a race may go against the traffic
    one_way = next((_ONE_WAY[word] for word in directions if word in _ONE_WAY), 0)
    circuits = tuple(member.relation.get("name", "") for member in members if member.relation.get("type") == "circuit")
    is_edge = not {"outer", "inner"}.isdisjoint(roles)
    return Way(places, name, one_way, _aside(tags, roles, bool(members)), circuits, is_edge)


def _candidates(ways: list[Way]) -> list[Way]:
    """Without what is no part of a lap. Streets, or else an outline, are the lap if there is nothing better."""
    for allowed in ({""}, {"", "street"}, {"", "street", "outline"}):
        kept = [way for way in ways if way.aside in allowed]
        if sum(way.length_m for way in kept) > 0:
            return kept
    return ways


def _best_circuit(ways: list[Way]) -> tuple[str, list[Way], Choice]:
    """The longest of those that the map names, and otherwise the longest lap in all its ways."""
    found = []
    names = sorted({name for way in ways for name in way.circuits})
    if len(names) > _MOST_CIRCUITS:
        raise TrackError(f"it holds {len(names)} circuits; keep only the one that you want")
    for name in names:
        own = [way for way in ways if name in way.circuits]
        try:
            found.append((name, own, choose(own)))
        except TrackError as error:
            raise TrackError(f"in {name[:60]!r}, {error}") from error
    return max(found, key=lambda entry: entry[2].route.length_m) if found else ("", ways, choose(ways))


def _doubts(taken: list[Way]) -> list[str]:
    if any(way.aside == "outline" or way.is_edge for way in taken):
        return ["followed the edge of an area, which may be a fence and not the road, so check the map"]
    return []


def from_ways(ways: list[Way], source: Text) -> Sketch:
    if len(ways) > MOST_WAYS:
        raise TrackError(f"it has more than {MOST_WAYS:,} lines; keep only the circuit's")
    check_count(sum(len(way.places) for way in ways))
    if len(ways) == 1:
        return from_positions(ways[0].places, sure_name(ways[0].name, source)).after(*_doubts(ways))
    for way in ways:
        check_degrees(way.places)
    name, own, (route, next_layout_m, had_lanes) = _best_circuit(_candidates(ways))
    if route.length_m < min(sum(way.length_m for way in own) / _MOST_LEFT_OUT, _SMALL_LAP_M):
        raise TrackError(f"its longest lap, of {route.length_m:,.0f} m, is a small part of it; keep only the circuit")
    gaps_m = route.gaps_m
    parts = [leg.places[1:] if index and not gaps_m[index] else leg.places for index, leg in enumerate(route.legs)]
    used = {id(own[leg.way]) for leg in route.legs}
    notes = [f"made the lap of {len(used):,} of its {len(ways):,} lines"]
    if bridged := [gap_m for gap_m in gaps_m if gap_m >= 0.5]:
        notes.append(f"bridged {counted(len(bridged), 'gap')} of up to {max(bridged):,.0f} m")
    left_out = [way for way in ways if id(way) not in used]
    for kind, count in sorted(Counter(way.aside for way in left_out).items()):
        length_m = sum(way.length_m for way in left_out if way.aside == kind)
        notes.append(f"left out {counted(count, f'{kind} line' if kind else 'other line')} ({length_m:,.0f} m)")
    if next_layout_m:
        notes.append(f"took the longest layout, and not one of {next_layout_m:,.0f} m")
    notes += _doubts([own[leg.way] for leg in route.legs])
    if had_lanes:
        notes.append("had to guess which of two lanes is the road, so check the map")
    name = name or own[route.legs[0].way].name
    return from_positions(np.concatenate(parts), sure_name(name, source)).after(*notes)
