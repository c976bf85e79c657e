"""Flags and commands. Anything that can be judged from the words alone is a usage error here."""

import argparse
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from lockstep import Address, LockstepError, parse_address
from lockstep.address import invite_secret
from lockstep.pacing import MAX_DELAY_TICKS
from lockstep.transport import LANES

from ..backends import BACKEND_NAMES
from ..bots import STRENGTHS
from ..client.lobby import DEFAULT_PORT
from ..client.recording import SUFFIX
from ..training.presets import DEFAULT_FOOTAGE_PRESET, PRESETS, FramesRecipe, Recipe
from ..world.bundle import DEFAULT_WORLD
from ..world.world import DEFAULT_LAPS, MAX_LAPS

_COMMANDS = {
    "verify": "run a replay again and compare its checksums",
    "export": "make an .mp4 or a .gif of a replay",
    "doctor": "check the back ends and gamepads",
    "bench": "time the step and its parts",
    "evaluate": "score a world against the reference racer",
    "dataset": "record the reference racer",
    "train": "train a world",
    "import": "make a world of Enigma Labs' Multiverse model",
}
_MODES = ("host", "join", "watch", "solo", "local", "replay")
# Flags that would be silently ignored outside these modes.
_MODES_OF = {
    "bind": ("host", "menu"),
    "port": ("host", "join", "watch", "menu"),
    "invite": ("host", "join", "watch"),
    "bot": ("solo", "menu"),
    "ghost": ("solo",),
    "wait": ("join", "watch"),
    "lanes": ("join",),
    "corrupt_at": ("host", "join"),
    "input_delay": ("host", "join"),
    "ticks": ("host", "join", "watch", "solo", "local"),
    "record": ("host", "join", "watch", "solo", "local"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"multiverse-p2p: {message} (see --help)\n")


def _whole(low: int, high: int = 2**31 - 1) -> Callable[[str], int]:
    def convert(text: str) -> int:
        try:
            if low <= int(text) <= high:
                return int(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high}, not '{text}'")

    return convert


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _video(text: str) -> Path:
    if not text.lower().endswith((".mp4", ".gif")) or not _path(text).suffix:
        raise argparse.ArgumentTypeError(f"must end in .mp4 or .gif, unlike '{text}'")
    return _path(text)


def _seconds(text: str) -> float:
    """Also as the HUD writes them: 1:23.4."""
    minutes, _, seconds = text.rpartition(":")
    try:
        if 0 <= (total := 60 * int(minutes or 0) + float(seconds)) < math.inf:
            return total
    except (ValueError, OverflowError):
        pass
    raise argparse.ArgumentTypeError(f"must be a time such as 83.5 or 1:23.5, not '{text}'")


def _add_world(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--world", metavar="NAME_OR_FOLDER", help=f"default: {DEFAULT_WORLD}, or the replay's own")
    parser.add_argument("--backend", choices=BACKEND_NAMES, default="auto", help="cpu is ONNX Runtime")
    parser.add_argument("--report", type=_path, metavar="FILE", help="write the figures as JSON, also after a failure")


def _play_parser() -> _Parser:
    commands = "\n".join(f"  {name:10}{job}" for name, job in _COMMANDS.items())
    parser = _Parser(
        "multiverse-p2p",
        description="Race a friend inside a diffusion world model. With no flags, it opens a menu.",
        epilog=f"commands, each with its own --help:\n{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--host", action="store_true", help="wait for a guest")
    modes.add_argument("--join", metavar="ADDRESS", help="race a host: ip, name, ip:port or [v6]:port")
    modes.add_argument("--watch", metavar="ADDRESS", help="watch a host's race")
    modes.add_argument("--solo", action="store_true", help="race the bot")
    modes.add_argument("--local", action="store_true", help="two players on a split screen")
    modes.add_argument("--replay", type=_path, metavar="FILE", help="watch a replay")
    _add_world(parser)
    add = parser.add_argument
    add("--port", type=_whole(0, 65535), metavar="N", help=f"default: {DEFAULT_PORT}; 0 lets a host take any free one")
    add("--bind", metavar="ADDRESS", help="where the host listens; default: every interface")
    add(
        "--invite",
        nargs="?",
        const="",
        metavar="CODE",
        help="a private race: bare on the host, with its code elsewhere",
    )
    add("--seed", type=_whole(0, 2**64 - 1), metavar="N", help="the host decides; default: a random one")
    add(
        "--laps",
        type=_whole(1, MAX_LAPS),
        default=DEFAULT_LAPS,
        metavar="N",
        help="the host decides; default: %(default)s",
    )
    add("--ticks", type=_whole(1), metavar="N", help="the host decides; end the race after this many ticks")
    add("--driver", choices=("human", "bot", "random"), help="default: human, or bot when headless")
    add("--bot", choices=STRENGTHS, help="the strength of the rival in --solo; default: from your settings")
    add("--ghost", metavar="FILE", help="race a replay's winner too; 'best' is the race with your best lap")
    add("--name", metavar="NAME", help="default: from your settings")
    add("--headless", action="store_true", help="no window; unpaced unless networked")
    add("--record", type=_path, metavar="FILE", help="where the replay goes; default: your data folder")
    add(
        "--input-delay",
        type=_whole(0, MAX_DELAY_TICKS),
        metavar="TICKS",
        help="default: from the ping and the step's cost",
    )
    add("--wait", type=_whole(1), metavar="SECONDS", help="how long to wait for the host; default: 7")
    add("--lanes", type=_whole(0, LANES), metavar="N", help=f"extra connections that carry inputs; default: {LANES}")
    add("--corrupt-at", type=_whole(1), metavar="TICK", help="flip one bit of this peer's state, to see a repair")
    return parser


def _command_parser(command: str) -> _Parser:
    parser = _Parser(f"multiverse-p2p {command}", description=_COMMANDS[command], allow_abbrev=False)
    add = parser.add_argument
    if command in ("verify", "bench", "evaluate", "doctor", "export"):
        _add_world(parser)
    if command == "verify":
        add("file", type=_path)
    elif command == "export":
        add("file", type=_path)
        add("video", type=_video, help="ends in .mp4 or .gif")
        add("--seat", choices=("0", "1", "both"), default="0", help="whose view; default: %(default)s")
        add("--from", type=_seconds, default=0, dest="start", metavar="SECONDS")
        add("--to", type=_seconds, dest="end", metavar="SECONDS")
        add("--height", type=_whole(48, 2160), metavar="PIXELS", help="default: 576 for .mp4, 288 for .gif")
        add("--no-hud", action="store_true", help="the picture alone")
        add("--plain", action="store_true", help="bicubic in place of the upsampler")
        add("--overwrite", action="store_true", help="replace the video if it exists")
    elif command == "doctor":
        add("--gpu", action="store_true", help="run every GPU check, and print a block for a bug report")
    elif command == "import":
        add("--checkpoint", type=_path, metavar="FILE", help="agent.pt; default: download it")
        add("--spawns", type=_path, metavar="FOLDER", help="start states; default: download them")
        add("--out", type=_path, metavar="FOLDER", help="default: worlds/multiverse in your data folder")
    elif command == "bench":
        add("--ticks", type=_whole(1), metavar="N", help="ticks to time; default: 1200, or 3 in an imported world")
    elif command == "evaluate":
        add("--seed", type=_whole(0), default=2026, metavar="N", help="default: %(default)s")
        add("--quick", action="store_true", help="shorter runs, a tenth of the time")
    elif command == "dataset":
        recipe = Recipe()
        add("--out", type=_path, default=Path("data", DEFAULT_WORLD), metavar="FOLDER", help="default: %(default)s")
        add("--seed", type=_whole(0), default=recipe.seed, metavar="N")
        add("--episodes", type=_whole(1), default=recipe.episodes, metavar="N", help="default: %(default)s")
        add("--ticks", type=_whole(2), default=recipe.episode_ticks, metavar="N", help="in each; default: %(default)s")
        add("--scale", type=_whole(1, 16), default=1, metavar="N", help="frames of 48N x 64N")
        add("--hdf5", action="store_true", help="write Multiverse's layout, which has frames and controls only")
    elif command == "train":
        add("--preset", choices=PRESETS, help=f"default: {DEFAULT_FOOTAGE_PRESET} with --data, else {DEFAULT_WORLD}")
        add(
            "--run",
            type=_path,
            metavar="FOLDER",
            help="holds the checkpoint, and resumes from it; default: in runs/",
        )
        add("--data", type=_path, metavar="FOLDER", help="footage: .hdf5 files, or a data set of ours")
        add("--out", type=_path, metavar="FOLDER", help="where the world goes; default: RUN/world")
        add("--from", type=_path, dest="start", metavar="CHECKPOINT", help="begin a new run from these weights")
        add("--steps", type=_whole(1), metavar="N", help="denoiser steps in all, in place of the preset's")
        add("--batch", type=_whole(1, 65536), metavar="N", help="examples a step, over all processes")
        add("--save-every", type=_whole(0), default=240, metavar="SECONDS", help="default: %(default)s")
        add("--threads", type=_whole(1, 256), default=1, metavar="N", help="default: %(default)s")
    return parser


def _check_play(parser: _Parser, args: argparse.Namespace) -> None:
    args.mode = next((mode for mode in _MODES if getattr(args, mode) not in (None, False)), "menu")
    if args.mode == "menu" and args.headless:
        parser.error(f"--headless needs one of {', '.join('--' + mode for mode in _MODES)}")
    for flag, modes in _MODES_OF.items():
        if getattr(args, flag) is not None and args.mode not in modes:
            partners = " or ".join("--" + mode for mode in modes if mode != "menu")
            parser.error(
                f"--{flag.replace('_', '-')} goes with {partners}" + f", not --{args.mode}" * (args.mode != "menu")
            )
    if args.headless and args.driver == "human":
        parser.error("--driver human needs a window; drop --headless, or choose bot or random")
    args.driver = args.driver or ("bot" if args.headless else "human")
    port = DEFAULT_PORT if args.port is None else args.port
    try:
        if args.mode in ("join", "watch"):
            args.address = parse_address(getattr(args, args.mode), port)
            if args.invite == "":
                parser.error("--invite needs the code that the host printed")
        elif args.mode in ("host", "menu"):
            everywhere = args.bind is None or args.bind.strip() == "*"
            args.address = Address("*", port) if everywhere else parse_address(args.bind, port)
        if args.invite:
            invite_secret(args.invite)
    except LockstepError as error:
        parser.error(str(error))


def parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in _COMMANDS:
        parser = _command_parser(argv[0])
        args = parser.parse_args(argv[1:], argparse.Namespace(command=argv[0]))
        if argv[0] == "train" and isinstance(PRESETS.get(args.preset), FramesRecipe) and not args.data:
            parser.error(f"--preset {args.preset} needs footage; give --data FOLDER")
        return args
    parser = _play_parser()
    if len(argv) == 1 and argv[0].lower().endswith(SUFFIX):  # "open with", or a file dropped on the program
        argv = ["--replay", argv[0]]
    if argv and not argv[0].startswith("-"):
        parser.error(f"there is no command '{argv[0]}'; the commands are {', '.join(_COMMANDS)}")
    args = parser.parse_args(argv, argparse.Namespace(command="play"))
    _check_play(parser, args)
    return args
