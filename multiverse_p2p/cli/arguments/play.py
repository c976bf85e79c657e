"""The flags for playing."""

import argparse

from lockstep import LANES, MAX_DELAY_TICKS, Address, LockstepError, invite_secret, parse_address

from ...drivers.bots import STRENGTHS
from ...matches.lobby import DEFAULT_PORT
from ...matches.names import SEAT_NAMES
from ...matches.series import MOST_RACES
from ...worlds.world import DEFAULT_LAPS, MAX_LAPS
from .commands import COMMANDS
from .common import Parser, add_world, file_path, whole

_MODES = ("host", "join", "watch", "solo", "local", "replay")
# Flags that would be silently ignored outside these modes.
_MODES_OF = {
    "bind": ("host", "menu"),
    "port": ("host", "join", "watch", "menu"),
    "invite": ("host", "join", "watch"),
    "bot": ("solo", "host", "menu"),
    "ghost": ("solo",),
    "seats": ("host",),
    "bots": ("host",),
    "races": ("host",),
    "wait": ("join", "watch"),
    "lanes": ("join",),
    "corrupt_at": ("host", "join"),
    "input_delay": ("host", "join"),
    "ticks": ("host", "join", "watch", "solo", "local"),
    "record": ("host", "join", "watch", "solo", "local"),
}


def play_parser() -> Parser:
    commands = "\n".join(f"  {name:10}{command.job}" for name, command in COMMANDS.items())
    parser = Parser(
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
    modes.add_argument("--replay", type=file_path, metavar="FILE", help="watch a replay")
    add_world(parser)
    add = parser.add_argument
    add("--port", type=whole(0, 65535), metavar="N", help=f"default: {DEFAULT_PORT}; 0 lets a host take any free one")
    add("--bind", metavar="ADDRESS", help="where the host listens; default: every interface")
    add(
        "--invite",
        nargs="?",
        const="",
        metavar="CODE",
        help="a private race: bare on the host, with its code elsewhere",
    )
    add("--seed", type=whole(0, 2**64 - 1), metavar="N", help="the host decides; default: a random one")
    add(
        "--laps",
        type=whole(1, MAX_LAPS),
        default=DEFAULT_LAPS,
        metavar="N",
        help="the host decides; default: %(default)s",
    )
    add("--seats", type=whole(2, len(SEAT_NAMES)), metavar="N", help="cars in the race; default: 2")
    add("--bots", type=whole(0, len(SEAT_NAMES) - 1), metavar="N", help="how many of them bots drive")
    add("--races", type=whole(1, MOST_RACES), metavar="N", help="a series of this many races in one room")
    add("--ticks", type=whole(1), metavar="N", help="the host decides; end the race after this many ticks")
    add("--driver", choices=("human", "bot", "random"), help="default: human, or bot when headless")
    add("--bot", choices=STRENGTHS, help="the strength of the rival in --solo; default: from your settings")
    add("--ghost", metavar="FILE", help="race a replay's winner too; 'best' is the race with your best lap")
    add("--name", metavar="NAME", help="default: from your settings")
    add("--headless", action="store_true", help="no window; unpaced unless networked")
    add("--record", type=file_path, metavar="FILE", help="where the replay goes; default: your data folder")
    add(
        "--input-delay",
        type=whole(0, MAX_DELAY_TICKS),
        metavar="TICKS",
        help="default: from the ping and the step's cost",
    )
    add("--wait", type=whole(1), metavar="SECONDS", help="how long to wait for the host; default: 7")
    add("--lanes", type=whole(0, LANES), metavar="N", help=f"extra connections that carry inputs; default: {LANES}")
    add("--corrupt-at", type=whole(1), metavar="TICK", help="flip one bit of this peer's state, to see a repair")
    return parser


def check_play(parser: Parser, args: argparse.Namespace) -> None:
    args.mode = next((mode for mode in _MODES if getattr(args, mode) not in (None, False)), "menu")
    if args.mode == "menu" and args.headless:
        parser.error(f"--headless needs one of {', '.join('--' + mode for mode in _MODES)}")
    for flag, modes in _MODES_OF.items():
        if getattr(args, flag) is not None and args.mode not in modes:
            partners = " or ".join("--" + mode for mode in modes if mode != "menu")
            instead = "" if args.mode == "menu" else f", not --{args.mode}"
            parser.error(f"--{flag.replace('_', '-')} goes with {partners}{instead}")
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
