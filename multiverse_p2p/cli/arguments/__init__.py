"""Flags and commands. Anything that can be judged from the words alone is a usage error here."""

import argparse
from collections.abc import Sequence

from ...matches.saved.recording import SUFFIX
from ...system.files import typed_path
from ...worlds.packs import is_pack
from .commands import COMMANDS, parse_command
from .play import check_play, play_parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in COMMANDS:
        return parse_command(argv[0], argv[1:])
    parser = play_parser()
    if len(argv) == 1 and argv[0].lower().endswith(SUFFIX):  # "open with", or a file dropped on the program
        argv = ["--replay", argv[0]]
    opened = None
    if len(argv) == 1 and is_pack(argv[0]) and not argv[0].startswith("-"):
        opened = typed_path(argv[0])
        argv = []
    if argv and not argv[0].startswith("-"):
        parser.error(f"there is no command '{argv[0]}'; the commands are {', '.join(COMMANDS)}")
    args = parser.parse_args(argv, argparse.Namespace(command="play", opened=opened))
    check_play(parser, args)
    return args
