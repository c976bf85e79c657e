"""A user's videos and logs, as drives and as frames on the logs' clock."""

from .clips import Clip, store
from .finding import Footage, find_recordings
from .hints import LogHints
from .recordings import Recording
from .video import frames

__all__ = ["Clip", "Footage", "LogHints", "Recording", "find_recordings", "frames", "store"]
