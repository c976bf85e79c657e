"""What the user says of the logs, where their headings and their physics leave a doubt."""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class LogHints:
    # By role, such as "yaw": a heading or a number from 1, which may have a sign before it, or "none".
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)  # by role
    up: str | None = None  # "x", "y" or "z", or one with a minus before it
    handed: str | None = None  # "left" or "right"
    offsets_s: Mapping[str, float] = field(default_factory=dict)  # by a video's name: the log's time at its start

    @classmethod
    def from_arguments(cls, args: argparse.Namespace) -> "LogHints":
        """Of a parser that `add_log_arguments` has filled."""
        up = f"-{args.down}" if args.down else args.up
        return cls(dict(args.column), dict(args.unit), up, args.handed, dict(args.offset))
