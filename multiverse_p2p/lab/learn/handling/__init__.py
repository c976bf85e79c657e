"""From logs to everything that moves a learned world's cars."""

from .course import Course, advise, find_course, within
from .run import fit_driving
from .scoring import score_driving

__all__ = ["Course", "advise", "find_course", "fit_driving", "score_driving", "within"]
