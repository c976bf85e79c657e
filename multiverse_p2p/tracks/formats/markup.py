"""XML, for the formats that are written in it."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...system.errors import first_line
from ...system.text import Text
from ..faults import TrackError
from .sketch import text_of

_MOST_TAGS = 10_000_000


class Markup(NamedTuple):
    root: Element
    source: Text


def parse(data: bytes, kind: str) -> Markup:
    """Tags lose their prefixes and capitals: programs choose their own, and some never declare them."""
    if data.count(b"<") > _MOST_TAGS:
        raise TrackError(f"it has more than {_MOST_TAGS:,} tags")
    source = text_of(data)
    if "<!ENTITY" in source.text:  # a few of them can grow to gigabytes, or name another file
        raise TrackError(f"it declares XML entities, which {kind} never needs")

    def plain(name: str) -> str:
        return name.rpartition(":")[2].lower()

    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, keys: builder.start(plain(tag), {plain(key): keys[key] for key in keys})
    parser.EndElementHandler = lambda tag: builder.end(plain(tag))
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(source.text.lstrip(), True)
    except (expat.ExpatError, ValueError) as error:
        raise TrackError(f"it is not valid {kind}: {first_line(error)}") from error
    return Markup(builder.close(), source)
