"""Where the car was, from the video alone."""

from .keeping import located_footage

__all__ = ["located_footage"]
