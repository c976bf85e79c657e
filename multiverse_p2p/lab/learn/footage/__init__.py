"""A user's videos and logs, as drives and as frames on the logs' clock."""

from .clips import Clip, Decoded, decode, store
from .finding import Footage, find_recordings, holding_out
from .hints import LogHints
from .recordings import Recording
from .steering import with_controls
from .video import frames

__all__ = [
    "Clip",
    "Decoded",
    "Footage",
    "LogHints",
    "Recording",
    "decode",
    "find_recordings",
    "frames",
    "holding_out",
    "store",
    "with_controls",
]
