"""The part of a learned world's step that moves the cars. It never reads the picture, so it can run ahead of it."""

from .field import Field
from .race import Driving

__all__ = ["Driving", "Field"]
