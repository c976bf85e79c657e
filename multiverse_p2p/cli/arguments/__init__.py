"""Flags and commands. Anything that can be judged from the words alone is a usage error here."""

import argparse
from collections.abc import Sequence

from ...lab.circuit.training.presets import PRESETS, FramesRecipe
from ...matches.recording import SUFFIX
from .commands import COMMANDS, command_parser
from .play import check_play, play_parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in COMMANDS:
        parser = command_parser(argv[0])
        args = parser.parse_args(argv[1:], argparse.Namespace(command=argv[0]))
        if argv[0] == "train" and isinstance(PRESETS.get(args.preset), FramesRecipe) and not args.data:
            parser.error(f"--preset {args.preset} needs footage; give --data FOLDER")
        return args
    parser = play_parser()
    if len(argv) == 1 and argv[0].lower().endswith(SUFFIX):  # "open with", or a file dropped on the program
        argv = ["--replay", argv[0]]
    if argv and not argv[0].startswith("-"):
        parser.error(f"there is no command '{argv[0]}'; the commands are {', '.join(COMMANDS)}")
    args = parser.parse_args(argv, argparse.Namespace(command="play"))
    check_play(parser, args)
    return args
