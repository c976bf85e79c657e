"""The flags for playing."""

import argparse

from lockstep import (
    LANES,
    LONGEST_REMARK,
    MAX_DELAY_TICKS,
    Address,
    LockstepError,
    invite_secret,
    parse_address,
    parse_relay,
)

from ...drivers.bots import STRENGTHS
from ...matches.facts.names import SEAT_NAMES
from ...matches.facts.series import MOST_RACES
from ...matches.facts.speech import SPEAKERS, Cue
from ...matches.setup.destination import read_destination
from ...matches.setup.lobby import DEFAULT_PORT
from ...system.errors import MultiverseError
from ...system.version import __version__
from ...worlds.conditions import TIMES, WEATHERS
from ...worlds.world import DEFAULT_SEATS, MAX_LAPS
from .commands import COMMANDS
from .common import Parser, add_world, file_path, whole

_MODES = ("host", "join", "watch", "solo", "local", "trial", "replay")
_DRIVERS = ("human", "bot", "random")
_LIVE = ("host", "join", "watch", "solo", "local", "trial")
_RACES = ("host", "join", "watch", "solo", "local", "menu")  # a guest may repeat the host's flags, and the host decides
# Flags that would be silently ignored outside these modes.
_MODES_OF = {
    "bind": ("host", "menu"),
    "port": ("host", "join", "watch", "menu"),
    "invite": ("host", "join", "watch"),
    "online": ("host", "join", "watch", "menu"),
    "relay": ("host", "join", "watch", "menu"),
    "bot": ("solo", "host", "local", "menu"),
    "ghost": ("solo", "trial"),
    "ghost_seat": ("solo", "trial"),
    "track": (*_LIVE, "menu"),
    "weather": (*_LIVE, "menu"),
    "time": (*_LIVE, "menu"),
    "rules": (*_LIVE, "menu"),
    "say": ("host", "join", "watch", "solo", "local"),
    "speakers": ("host", "join", "watch", "menu"),
    "seats": _RACES,
    "races": _RACES,
    "next_tracks": ("host", "solo", "local", "menu"),
    "playlist": ("host", "solo", "local", "menu"),
    "vote": ("host", "menu"),
    "bots": ("host", "local"),
    "wait": ("join", "watch"),
    "no_heir": ("host", "join", "watch", "menu"),
    "accept_world": ("join", "watch", "menu"),
    "lanes": ("join",),
    "corrupt_at": ("host", "join"),
    "input_delay": ("host", "join"),
    "ticks": _LIVE,
    "record": _LIVE,
}


def _driver(text: str) -> str:
    module, _, name = text.rpartition(":")
    if text not in _DRIVERS and not (module and name):
        raise argparse.ArgumentTypeError(f"must be {', '.join(_DRIVERS)} or MODULE:NAME, not '{text}'")
    return text


def _line(text: str) -> str:
    if not 0 < len(text.strip()) <= LONGEST_REMARK:
        raise argparse.ArgumentTypeError(f"a line has 1 to {LONGEST_REMARK} characters, not {len(text.strip())}")
    return text.strip()


def _cue(text: str) -> Cue:
    tick, colon, line = text.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError("must be TICK:TEXT, such as '90:make it rain'")
    return Cue(whole(0)(tick.strip()), _line(line))


def play_parser() -> Parser:
    commands = "\n".join(f"  {name:10}{command.job}" for name, command in COMMANDS.items())
    parser = Parser(
        "multiverse-p2p",
        description="Race a friend inside a diffusion world model. With no flags, it opens a menu.",
        epilog=f"commands, each with its own --help:\n{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"multiverse-p2p {__version__}")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--host", action="store_true", help="open a room, and wait for guests")
    modes.add_argument("--join", metavar="WHERE", help="race a host: its code, or ip, name, ip:port or [v6]:port")
    modes.add_argument("--watch", metavar="WHERE", help="watch a host's race")
    modes.add_argument("--solo", action="store_true", help="race bots")
    modes.add_argument("--local", action="store_true", help="up to four players on a split screen")
    modes.add_argument("--trial", action="store_true", help="a time trial, alone on the track")
    modes.add_argument("--replay", type=file_path, metavar="FILE", help="watch a replay")
    add_world(parser)
    add = parser.add_argument
    add("--online", action="store_true", default=None, help="friends anywhere join with a code; contacts a relay")
    add("--relay", metavar="URL", help="your own relay for --online, in place of n0's public ones")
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
    add("--laps", type=whole(1, MAX_LAPS), metavar="N", help="the host decides; default: what suits the track")
    add("--track", metavar="TRACK", help="the host decides; a name, a file, a share code, random or daily")
    add("--weather", type=str.lower, choices=WEATHERS, help="the host decides; default: clear")
    add("--time", type=str.lower, choices=TIMES, help="the host decides; default: day")
    add("--rules", type=_line, metavar="TEXT", help="the host decides; a preset, such as Ice, or a sentence")
    add("--say", type=_cue, action="append", metavar="TICK:TEXT", help="type this line at that tick; may be repeated")
    add("--speakers", type=str.lower, choices=SPEAKERS, help="whose words change the world too; default: host")
    add("--seats", type=whole(2, len(SEAT_NAMES)), metavar="N", help="cars in the race; default: 2")
    add("--bots", type=whole(0, len(SEAT_NAMES) - 1), metavar="N", help="how many of them bots drive")
    add("--races", type=whole(1, MOST_RACES), metavar="N", help="a series of this many races in one room")
    add("--next-tracks", action="store_true", default=None, help="each race moves on to the next built-in track")
    add("--playlist", nargs="+", metavar="TRACK", help="these tracks in turn; by default, a series of them all")
    add("--vote", action="store_true", default=None, help="the room votes on each race's track")
    add("--ticks", type=whole(1), metavar="N", help="the host decides; end the race after this many ticks")
    add(
        "--driver",
        type=_driver,
        help="human, bot, random, or your policy as MODULE:NAME; default: human, or bot when headless",
    )
    add("--bot", choices=STRENGTHS, help="the strength of the bots; default: from your settings")
    add("--ghost", metavar="FILE", help="race a replay's winner too; 'best' is your best lap, and 'none' no ghost")
    add("--ghost-seat", type=whole(0, len(SEAT_NAMES) - 1), metavar="N", help="that car of the replay, not its winner")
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
    add("--no-heir", action="store_true", default=None, help="never take the room over, and open no port as a guest")
    add("--accept-world", action="store_true", default=None, help="fetch the host's world without being asked")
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
    seats = args.seats or DEFAULT_SEATS
    if (args.bots or 0) >= seats:
        parser.error(f"--bots {args.bots} leaves no seat for a player; give --seats {args.bots + 1} or more")
    if (args.playlist or args.vote) and (args.track or args.next_tracks):
        parser.error("--playlist and --vote choose every race's track; leave out --track and --next-tracks")
    if args.ghost_seat is not None and args.ghost in (None, "best", "none"):
        parser.error("--ghost-seat goes with --ghost FILE")
    if args.headless and args.driver == "human":
        parser.error("--driver human needs a window; drop --headless, or choose bot or random")
    args.driver = args.driver or ("bot" if args.headless else "human")
    try:
        args.relay = None if args.relay is None else parse_relay(args.relay)
        if args.mode in ("join", "watch"):
            _check_guest(parser, args)
        elif args.mode in ("host", "menu"):
            _check_host(parser, args)
        if args.invite:
            invite_secret(args.invite)
    except (LockstepError, MultiverseError) as error:
        parser.error(str(error))


def _port(args: argparse.Namespace) -> int:
    return DEFAULT_PORT if args.port is None else args.port


def _check_guest(parser: Parser, args: argparse.Namespace) -> None:
    destination = read_destination(getattr(args, args.mode), _port(args), args.relay)
    if args.invite == "":
        parser.error("--invite needs the code that the host printed")
    if destination.code and (args.invite or args.port is not None):
        parser.error("a room's code is all that is needed; leave out --invite and --port")
    if destination.address and (args.online or args.relay):
        parser.error(f"--online and --relay go with a room's code, and {destination.address.host} is an address")
    args.code = destination.code
    args.address = destination.address
    args.invite = args.invite or destination.invite


def _check_host(parser: Parser, args: argparse.Namespace) -> None:
    if args.mode == "host" and args.relay and not args.online:
        parser.error("--relay goes with --online")
    if args.mode == "host" and args.online and (args.invite or args.bind or args.port):
        parser.error("an --online room is private and has no address; leave out --invite, --bind and --port")
    everywhere = args.bind is None or args.bind.strip() == "*"
    args.address = Address("*", _port(args)) if everywhere else parse_address(args.bind, _port(args))
