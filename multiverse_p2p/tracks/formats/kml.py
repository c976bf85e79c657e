"""KML and KMZ, as Google Earth saves them: paths, polygons and recorded tracks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ...system.errors import first_line
from ...system.files import MB
from ...system.fixed import Floats
from ..faults import TrackError
from .maps import from_ways, tagged_way
from .markup import parse
from .sketch import Sketch, written_pairs

LARGEST_MB = 128
_UNNAMED = re.compile(r"untitled (path|polygon|measurement)", re.IGNORECASE)


def _coordinates(element: Element) -> Floats:
    text = " ".join(element.findtext("coordinates", "").split()).replace(", ", ",").replace(" ,", ",")
    return written_pairs([place.split(",") for place in text.split()])


def _lines(placemark: Element) -> Iterator[Floats]:
    yield from map(_coordinates, placemark.iter("linestring"))
    holes = {ring for inner in placemark.iter("innerboundaryis") for ring in inner}
    yield from (_coordinates(ring) for ring in placemark.iter("linearring") if ring not in holes)
    fixes = [(fix.text or "").split() for fix in placemark.iter("coord")]  # a pause starts a new gx:Track
    yield written_pairs([fix for fix in fixes if fix])


def read(data: bytes) -> Sketch:
    root, source = parse(data, "KML")
    ways = []
    for placemark in root.iter("placemark"):
        if placemark.find(".//placemark") is not None:
            raise TrackError("it is not valid KML: one Placemark is inside another")
        tags = {field.get("name", "").lower(): "".join(field.itertext()).strip() for field in placemark.iter("data")}
        tags |= {field.get("name", "").lower(): field.text or "" for field in placemark.iter("simpledata")}
        name = placemark.findtext("name", "").strip()
        tags["name"] = "" if _UNNAMED.fullmatch(name) else name
        ways += [tagged_way(places, tags) for places in _lines(placemark) if len(places) > 1]
    if not ways and root.find(".//networklink") is not None:
        raise TrackError("it only links to a map elsewhere; export the map's own data")
    if not ways:
        raise TrackError("it has no path, polygon or track")
    return from_ways(ways, source)


def read_zipped(data: bytes) -> Sketch:
    """Google Earth reads a KMZ's first .kml, and the rest is pictures and models."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".kml") and "__MACOSX" not in name]
            if not names:
                raise TrackError("it has no .kml file in it")
            member = archive.getinfo(min(names, key=lambda name: name.count("/")))
            if member.file_size > LARGEST_MB * MB:
                raise TrackError(f"it unpacks to more than {LARGEST_MB} MB")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise TrackError("it is not valid KMZ, which is packed with Deflate")
            with archive.open(member) as file:
                text = file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise TrackError(f"it is not valid KMZ: {first_line(error)}") from error
    return read(text)
