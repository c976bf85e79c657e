"""The commands and their flags. Those that need lab/ import it only when they are asked for."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lockstep import LockstepError, parse_relay

from ...worlds.bundle import CIRCUIT_WORLD
from ...worlds.packs import SUFFIX as PACK_SUFFIX
from .common import Parser, add_world, file_path, minutes, pack_path, seconds, video_path, whole
from .logs import add_log_arguments, lap_length
from .track import add_track_arguments


def _verify_flags(parser: Parser) -> None:
    add_world(parser)
    parser.add_argument("file", type=file_path)


def _export_flags(parser: Parser) -> None:
    add_world(parser)
    add = parser.add_argument
    add("file", type=file_path)
    add("video", type=video_path, help="ends in .mp4 or .gif")
    add("--seat", choices=("0", "1", "2", "3", "both", "all"), default="0", help="whose view; default: %(default)s")
    add("--from", type=seconds, default=0, dest="start", metavar="SECONDS")
    add("--to", type=seconds, dest="end", metavar="SECONDS")
    add("--camera", type=str.lower, choices=("chase", "back", "trackside"), default="chase", help="default: chase")
    add("--height", type=whole(48, 2160), metavar="PIXELS", help="default: 576 for .mp4, 288 for .gif")
    add("--no-hud", action="store_true", help="the picture alone")
    add("--plain", action="store_true", help="the plain picture, enlarged, in place of the sharp one")
    add("--overwrite", action="store_true", help="replace the video if it exists")


def _pack_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("what", metavar="WORLD_OR_REPLAY", help="a world's name or folder, or a replay's file")
    add("--out", type=pack_path, metavar="FILE", help=f"default: its name and {PACK_SUFFIX}, in this folder")
    add("--world", metavar="FOLDER", help="the replay's world, if that is not installed")
    add("--overwrite", action="store_true", help="replace the pack if it exists")


def _doctor_flags(parser: Parser) -> None:
    add_world(parser)
    parser.add_argument("--gpu", action="store_true", help="run every GPU check, and print a block for a bug report")
    parser.add_argument("--route", action="store_true", help="say what route to expect online; contacts a relay")
    parser.add_argument("--relay", metavar="URL", help="with --route: your own relay, in place of n0's public ones")


def _bench_flags(parser: Parser) -> None:
    add_world(parser)
    parser.add_argument(
        "--ticks", type=whole(1), metavar="N", help="ticks to time; default: 1200, or 3 in an imported world"
    )


def _evaluate_flags(parser: Parser) -> None:
    add_world(parser)
    add = parser.add_argument
    add("--seed", type=whole(0), default=2026, metavar="N", help="default: %(default)s")
    add("--quick", action="store_true", help="shorter runs, a tenth of the time")
    add("--data", type=file_path, metavar="FOLDER", help="for a learned world: other videos and logs of its game")
    add_log_arguments(parser)


def _learn_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", type=file_path, help="videos of one track from behind the car, and any logs as NAME.csv")
    add("--out", type=file_path, required=True, metavar="WORLD", help="a new folder. The same command resumes.")
    add("--minutes", type=minutes, default=30.0, metavar="N", help="its budget of time; default: 30")
    add("--report", type=file_path, metavar="FILE", help="write the scores as JSON, also after a failure")
    add("--from", dest="start", metavar="WORLD", help="go on from a learned world of the same track")
    add("--lap-length", type=lap_length, metavar="METRES", help="the true scale, for videos with no log of poses")
    add("--hold-out", action="append", default=[], metavar="VIDEO", help="score on this one, and do not learn from it")
    add("--threads", type=whole(1, 256), metavar="N", help="default: one for each core")
    add("--licence", "--license", metavar="TEXT", help="the world's, which follows the game's; default: not stated")
    add("--credit", metavar="TEXT", help="a line on whose game it shows")
    add_log_arguments(parser)


def _dataset_flags(parser: Parser) -> None:
    from ...lab.circuit.training.presets import Recipe
    from ...lab.tour.training.recipe import TourRecipe

    add = parser.add_argument
    recipe = Recipe()
    add("--world", choices=(CIRCUIT_WORLD, "tour"), default=CIRCUIT_WORLD, help="whose racer; default: %(default)s")
    add("--out", type=file_path, metavar="FOLDER", help="default: data/WORLD")
    add("--seed", type=whole(0), default=recipe.seed, metavar="N")
    episodes = f"default: {recipe.episodes}, or {TourRecipe().clips} short clips of the tour"
    add("--episodes", type=whole(1), metavar="N", help=episodes)
    add("--ticks", type=whole(2), metavar="N", help=f"in each; default: {recipe.episode_ticks}")
    add("--scale", type=whole(1, 16), default=1, metavar="N", help="frames of 48N x 64N")
    add("--hdf5", action="store_true", help="write Multiverse's layout, which has frames and controls only")


def _train_flags(parser: Parser) -> None:
    from ...lab.circuit.training.presets import DEFAULT_FOOTAGE_PRESET
    from ...lab.presets import PRESETS

    add = parser.add_argument
    add("--preset", choices=PRESETS, help=f"default: {DEFAULT_FOOTAGE_PRESET} with --data, else {CIRCUIT_WORLD}")
    add(
        "--run",
        type=file_path,
        metavar="FOLDER",
        help="holds the checkpoint, and resumes from it; default: in runs/",
    )
    add("--data", type=file_path, metavar="FOLDER", help="footage: .hdf5 files, or a data set of ours")
    add("--out", type=file_path, metavar="FOLDER", help="where the world goes; default: RUN/world")
    add("--from", type=file_path, dest="start", metavar="CHECKPOINT", help="begin a new run from these weights")
    add("--refit-dynamics", action="store_true", help="fit them again, even if the reference physics is unchanged")
    add("--steps", type=whole(1), metavar="N", help="denoiser steps in all, in place of the preset's")
    add("--batch", type=whole(1, 65536), metavar="N", help="examples a step, over all processes")
    add("--save-every", type=whole(0), default=240, metavar="SECONDS", help="default: %(default)s")
    add("--threads", type=whole(1, 256), default=1, metavar="N", help="default: %(default)s")


def _import_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--checkpoint", type=file_path, metavar="FILE", help="agent.pt; default: download it")
    add("--spawns", type=file_path, metavar="FOLDER", help="start states; default: download them")
    add("--out", type=file_path, metavar="FOLDER", help="default: worlds/multiverse in your data folder")


def _check_doctor(parser: Parser, args: Namespace) -> None:
    if args.route and args.gpu:
        parser.error("--route and --gpu are separate checks; give one at a time")
    if args.relay is None:
        return
    if not args.route:
        parser.error("--relay goes with --route")
    try:
        args.relay = parse_relay(args.relay)
    except LockstepError as error:
        parser.error(str(error))


def _check_dataset(parser: Parser, args: Namespace) -> None:
    if args.world == "tour" and (args.ticks or args.scale != 1 or args.hdf5):
        parser.error("the tour's clips have one length, size and layout, so --ticks, --scale and --hdf5 do not apply")


def _check_train(parser: Parser, args: Namespace) -> None:
    from ...lab.circuit.training.presets import PRESETS, FramesRecipe

    if isinstance(PRESETS.get(args.preset), FramesRecipe) and not args.data:
        parser.error(f"--preset {args.preset} needs footage; give --data FOLDER")


class Command(NamedTuple):
    job: str
    add_flags: Callable[[Parser], None]
    check: Callable[[Parser, Namespace], None] | None = None


COMMANDS = {
    "verify": Command("run a replay again and compare its checksums", _verify_flags),
    "export": Command("make an .mp4 or a .gif of a replay", _export_flags),
    "pack": Command("put a world, or a replay with its world, into one file for a friend", _pack_flags),
    "track": Command("print a track's length and share code, and save it or its map", add_track_arguments),
    "doctor": Command("check the back ends and gamepads", _doctor_flags, _check_doctor),
    "bench": Command("time the step and its parts", _bench_flags),
    "evaluate": Command("score a world against the reference racer, or against footage", _evaluate_flags),
    "learn": Command("make a world of videos and logs of a racing game", _learn_flags),
    "dataset": Command("record the reference racer", _dataset_flags, _check_dataset),
    "train": Command("train a world", _train_flags, _check_train),
    "import": Command("make a world of Enigma Labs' Multiverse model", _import_flags),
}


def parse_command(name: str, argv: Sequence[str]) -> Namespace:
    command = COMMANDS[name]
    parser = Parser(f"multiverse-p2p {name}", description=command.job, allow_abbrev=False)
    command.add_flags(parser)
    args = parser.parse_args(argv, Namespace(command=name))
    if command.check:
        command.check(parser, args)
    return args
