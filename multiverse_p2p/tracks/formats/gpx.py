"""GPX, as phones, watches and route planners write it: the longest track or route."""

from ...system.errors import first_line
from ..faults import TrackError
from .sketch import Sketch, check_count, from_degrees, pairs, sure_name, text_of


def read(data: bytes) -> Sketch:
    import gpxpy.gpx  # here, so that no other launch waits for it

    decoded = text_of(data)
    text = decoded.text.lstrip()
    check_count(text.count("lat="))
    if "<!ENTITY" in text:  # a few of them can grow to gigabytes, or name another file
        raise TrackError("it declares XML entities, which GPX never needs")
    try:
        gpx = gpxpy.parse(text)
    except (gpxpy.gpx.GPXException, ValueError, RecursionError) as error:
        raise TrackError(f"it is not valid GPX: {first_line(error)}") from error
    candidates: list[tuple[str | None, list[gpxpy.geo.Location]]] = []
    for track in gpx.tracks:  # a pause starts a new segment
        candidates.append((track.name, [point for segment in track.segments for point in segment.points]))
    for route in gpx.routes:
        candidates.append((route.name, list(route.points)))
    name, points = max(candidates, key=lambda candidate: len(candidate[1]), default=(None, []))
    if not points:
        raise TrackError("it has no track or route")
    line = from_degrees(pairs([(point.longitude, point.latitude) for point in points]))
    return Sketch(line, sure_name(name or gpx.name or "", decoded))
