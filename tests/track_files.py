"""Made-up lap-timer sessions and maps of a known track, and the files that hold them."""

import json
from itertools import pairwise
from typing import NamedTuple

import numpy as np


def closed(line):
    return np.concatenate([line, line[:1]])


def degrees(line, longitude=9.28, origin=None):
    """At 45 degrees north, where WGS 84 has 78,847 m in a degree of longitude and 111,132 m in one of latitude."""
    places = (line - (line[0] if origin is None else origin)) / [78_847, 111_132] + [longitude, 45]
    return ((places + 180) % 360 - 180).round(8).tolist()


def gpx(line, element="trkpt", wrapper="<trk><name>Sunday</name><trkseg>{}</trkseg></trk>"):
    points = "".join(f'<{element} lat="{y}" lon="{x}"><ele>3</ele></{element}>' for x, y in degrees(line))
    return f'<?xml version="1.0"?><gpx version="1.1" creator="test">{wrapper.format(points)}</gpx>'


def vbo(line):
    rows = "".join(f"012 {y * 60:+012.6f} {-x * 60:+012.6f} 0.5\r\n" for x, y in degrees(line))
    head = ["File created on 01/02/2024", "[header]", "latitude", "[column names]", "sats lat long latacc", "[data]"]
    return "\r\n".join([*head, rows])


def feature(kind, coordinates, **properties):
    return {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features})


def path(places, name="Untitled Path", shape="<LineString>{}</LineString>"):
    coordinates = "<coordinates>\n\t" + " ".join(f"{x},{y},0" for x, y in places) + " \n</coordinates>"
    return f"<Placemark><name>{name}</name>{shape.format(coordinates)}</Placemark>"


def kml(*placemarks):
    spaces = 'xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<kml {spaces}><Document>{"".join(placemarks)}</Document></kml>'


def ways_of(line, cuts):
    """In degrees, end to end."""
    places = degrees(closed(line))
    return [places[start : end + 1] for start, end in pairwise([*cuts, len(line)])]


def _roles(ways, pit_lanes):
    return list(enumerate([("pit_lane", way) for way in pit_lanes] + [("", way) for way in ways]))


def overpass(ways, pit_lanes):
    members = [
        {"type": "way", "ref": key, "role": role, "geometry": [{"lat": y, "lon": x} for x, y in way]}
        for key, (role, way) in _roles(ways, pit_lanes)
    ]
    return json.dumps(
        {"elements": [{"type": "relation", "members": members, "tags": {"type": "circuit", "name": "Ring"}}]}
    )


def osm(ways, pit_lanes):
    nodes = {}
    text = members = ""
    for key, (role, way) in _roles(ways, pit_lanes):
        references = "".join(f'<nd ref="{nodes.setdefault((x, y), len(nodes))}"/>' for x, y in way)
        text += f'<way id="{key}">{references}<tag k="highway" v="raceway"/></way>'
        members += f'<member type="way" ref="{key}" role="{role}"/>'
    points = "".join(f'<node id="{key}" lat="{y}" lon="{x}"/>' for (x, y), key in nodes.items())
    tags = '<tag k="type" v="circuit"/><tag k="name" v="Ring"/>'
    return f'<osm version="0.6">{points}{text}<relation id="1">{members}{tags}</relation></osm>'


def pit_lane(line, reach, aside_m):
    """Beside the start line, from `reach` points before it to as many after."""
    beside = line[np.arange(-reach, reach + 1)]
    along = np.gradient(beside, axis=0)
    left = along[:, ::-1] * [-1, 1] / np.linalg.norm(along, axis=1, keepdims=True)
    ramp = np.clip((reach - np.abs(np.arange(-reach, reach + 1))) / (0.4 * reach), 0, 1)
    return beside + left * aside_m * ramp[:, None]


def session(track, rng, laps=5, rate_hz=5, error_m=1.0, drift_m=0.0, stop_after=None):
    """A wait in the paddock, out by the pit lane, the laps, perhaps a pit stop, and back the same way."""
    line = track.centre_line
    reach = 60
    pits = pit_lane(line, reach, rng.choice([-22, 22]))
    paddock = np.linspace(pits[reach] + 4 * (pits[reach] - line[0]), pits[reach], 40, endpoint=False)
    parts = [(paddock, 6), (pits[reach:-1], 14)]
    for lap in range(1, laps + 1):
        parts.append((line[reach:-reach], rng.uniform(22, 28)))
        if lap < laps:
            parts.append((pits[:-1], 14) if lap == stop_after else (line[np.arange(-reach, reach)], 35))
    parts += [(pits[:reach], 14), (paddock[::-1], 6)]
    road = np.concatenate([part for part, _ in parts])
    times = np.cumsum(np.concatenate([np.full(len(part), 2 / speed) for part, speed in parts]))
    ticks = np.arange(-20, times[-1] + 10, 1 / rate_hz)
    fixes = np.stack([np.interp(ticks, times, column) for column in road.T], axis=1)
    knots = np.arange(-20, times[-1] + 20, 8)
    drift = np.stack([np.interp(ticks, knots, rng.normal(0, drift_m, len(knots))) for _ in "xy"], axis=1)
    return fixes + drift + rng.normal(0, error_m, fixes.shape)


class Miss(NamedTuple):
    length: float  # as a share
    furthest_m: float


def miss(track, source, origin=None):
    """How far an import is from the track that it was made of. With no origin, their centres are put together."""
    ours, theirs = (one.centre_line @ [1, 1j] for one in (track, source))
    ours = ours + (theirs.mean() - ours.mean() if origin is None else origin @ [1, 1j])
    return Miss(abs(track.length_m / source.length_m - 1), np.abs(ours[::3, None] - theirs).min(axis=1).max())


def random_session(source, rng):
    laps = int(rng.integers(2, 9))
    return session(
        source,
        rng,
        laps=laps,
        rate_hz=rng.choice([1, 2, 5, 10]),
        error_m=rng.choice([0, 0.3, 1, 2]),
        drift_m=rng.choice([0, 1, 2]),
        stop_after=rng.integers(1, laps) if laps > 3 and rng.random() < 0.5 else None,
    )


def random_map(source, rng):
    """GeoJSON features in any order and direction, with a pit lane, and perhaps gaps of 6 to 20 m."""
    line = source.centre_line
    count = len(line)
    cuts = np.sort(rng.choice(np.arange(80, count - 80, 20), rng.integers(1, 9), replace=False)).tolist()
    cuts += [60, count - 60] if rng.random() < 0.7 else []  # or the pit lane joins in the middle of a way
    ways = ways_of(line, sorted([0, *cuts]))
    for index in rng.choice(len(ways), rng.integers(0, 3), replace=False):
        ways[index] = ways[index][rng.integers(3, 11) :]
    tags = [{"role": "pit_lane"}, {"@relations": [{"role": "pit_lane"}]}, {"name": "Pit Lane"}][rng.integers(3)]
    features = [feature("LineString", way[:: rng.choice([1, -1])], highway="raceway") for way in ways]
    features.append(feature("LineString", degrees(pit_lane(line, 60, 22), origin=line[0]), **tags))
    return [features[index] for index in rng.permutation(len(features))]
