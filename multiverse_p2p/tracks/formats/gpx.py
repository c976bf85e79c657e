"""GPX, as phones, watches and route planners write it: the track or route with most points."""

from ..faults import TrackError
from .markup import parse
from .sketch import Sketch, counted, from_positions, sure_name, written_pairs


def read(data: bytes) -> Sketch:
    root, source = parse(data, "GPX")
    candidates = [(track, track.findall("trkseg/trkpt")) for track in root.findall("trk")]  # a pause starts a segment
    candidates += [(route, route.findall("rtept")) for route in root.findall("rte")]
    candidates = [(element, points) for element, points in candidates if points]
    if not candidates:
        raise TrackError("it has no track or route")
    chosen, points = max(candidates, key=lambda candidate: len(candidate[1]))
    name = chosen.findtext("name") or root.findtext("metadata/name") or root.findtext("name") or ""
    places = written_pairs([(point.get("lon", ""), point.get("lat", "")) for point in points])
    sketch = from_positions(places, sure_name(name, source))
    if len(candidates) == 1:
        return sketch
    return sketch.after(f"took the track with most points, and left out {counted(len(candidates) - 1, 'other')}")
