"""The flags that settle what is ambiguous in a game's logs."""

import argparse
import math
import re

_METRES = {"": 1, "m": 1, "km": 1000, "mi": 1609.344}
_SHORTEST_LAP_M, _LONGEST_LAP_M = 130, 30_000


def _role_and_text(text: str) -> tuple[str, str]:
    role, _, value = text.partition("=")
    if not role.strip() or not value.strip():
        raise argparse.ArgumentTypeError(f"must have a word on each side of =, unlike '{text}'")
    return role.strip().lower(), value.strip()


def _name_and_seconds(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name and math.isfinite(float(value)):
            return name, float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a video's name and seconds, such as race1=2.5, not '{text}'")


def lap_length(text: str) -> float:
    """In metres, or with its unit after it."""
    found = re.fullmatch(r" *(\d{1,6}(?:\.\d{1,6})?) *(m|km|mi|) *", text.lower(), re.ASCII)
    metres = float(found[1]) * _METRES[found[2]] if found else 0
    if not _SHORTEST_LAP_M <= metres <= _LONGEST_LAP_M:
        raise argparse.ArgumentTypeError(
            f"must be from {_SHORTEST_LAP_M} m to {_LONGEST_LAP_M // 1000} km, such as 2058, 2.058km or 1.28mi, "
            f"not '{text}'"
        )
    return metres


def add_log_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("logs", "Needed only where a message asks for one, or a guess is wrong.")
    for flag, kind, metavar, words in (
        ("--column", _role_and_text, "ROLE=HEADING", "such as yaw=Heading, time=1, roll=-Bank or pitch=none"),
        ("--unit", _role_and_text, "ROLE=UNIT", "such as time=ms, time=60hz, x=ft, yaw=deg, brake=255 or steer=0..255"),
        ("--offset", _name_and_seconds, "VIDEO=SECONDS", "the log's time at that video's first frame"),
    ):
        group.add_argument(flag, type=kind, action="append", default=[], metavar=metavar, help=words)
    vertical = group.add_mutually_exclusive_group()
    vertical.add_argument("--up", type=str.lower, choices=("x", "y", "z"), help="the axis that points up")
    vertical.add_argument("--down", type=str.lower, choices=("x", "y", "z"), help="or the one that points down")
    group.add_argument("--handed", type=str.lower, choices=("left", "right"), help="of the log's axes")
