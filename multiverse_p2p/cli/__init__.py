"""The command line. Exit status 0 is a normal end, 2 bad usage, and 1 any other failure."""

import importlib
import os
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lockstep import LockstepError, plain

from ..matches.facts.report import MatchReport
from ..system.errors import MultiverseError, UsageError, UserCodeError, cause, explain, first_line
from ..system.files import check_writable
from ..system.libraries import install_command, unloadable
from .arguments import parse
from .outputs import check_outputs, write_report
from .pack import open_packs
from .signals import hearing_requests
from .streams import Outlet, guarded_streams

_EXTRAS = {
    "torch": "train",
    "h5py": "train",
    "PIL": "reference",
    "huggingface_hub": "import",
    "safetensors": "import",
    "av": "video",
    "cv2": "learn",
    "scipy": "learn",
}
_MODULES = {"import": "import_world"}
_PRINT_THEIR_RESULT = ("track", "doctor", "bench", "evaluate")
_LONGEST_MESSAGE = 2_000


def _missing(package: str | None, command: str) -> str:
    extra = ""
    if package in _EXTRAS:
        extra = command if command in ("import", "learn") else _EXTRAS[package]
    return f"this needs the package '{package}'; in a clone, run: {install_command(extra)}"


def _unforeseen(error: BaseException) -> str:
    if sys.flags.dev_mode:
        traceback.print_exception(error)
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if {"multiverse_p2p", "lockstep"} & set(Path(frame.filename).parts)]
    place = f"{Path(ours[-1].filename).name}, line {ours[-1].lineno}"
    return f"a bug stopped it: {type(error).__name__}: {first_line(error)} ({place}); python -X dev shows more"


def _explain(error: BaseException, command: str) -> str:
    match error:
        case KeyboardInterrupt():
            return "interrupted"
        case MultiverseError() | LockstepError() | OSError():
            return explain(error)
        case ModuleNotFoundError():
            return _missing(error.name, command)
        case ImportError():
            return unloadable(error)
        case MemoryError():
            return f"there is not enough memory for this ({first_line(error)})"
    return _unforeseen(error)


def _complain(message: str) -> None:
    """On one line, whatever a path or another library has put in it."""
    print(f"multiverse-p2p: {plain(' '.join(message.splitlines()), _LONGEST_MESSAGE)}", file=sys.stderr)


def _run(args: Namespace, out: Outlet) -> int:
    report: MatchReport | dict[str, Any] = MatchReport() if args.command in ("play", "verify") else {}
    report_path = None
    failure = None
    try:
        check_outputs(args)
        if getattr(args, "report", None):
            check_writable(args.report, "the report")
            report_path = args.report
        open_packs(args)
        # Each command loads only its own needs: a race never imports torch.
        module = importlib.import_module(f".{_MODULES.get(args.command, args.command)}", __name__)
        module.run(args, report)
        if out.error and args.command in _PRINT_THEIR_RESULT and not isinstance(out.error, BrokenPipeError):
            raise MultiverseError(f"cannot write to standard output: {cause(out.error)}")
    except UsageError as error:
        _complain(f"{error} (see --help)")
        return 2
    except (Exception, KeyboardInterrupt) as error:
        failure = _explain(error, args.command)
        if isinstance(error, UserCodeError):
            print(error.traceback, end="", file=sys.stderr)
    args.stop_request.defer()
    figures = asdict(report) if isinstance(report, MatchReport) else report
    if failure:
        figures["error"] = failure
        if "end_reason" in figures:
            figures["end_reason"] = "error"
    if report_path:
        try:
            write_report(report_path, figures)
        except MultiverseError as error:
            figures["error"] = figures.get("error") or str(error)
    if figures.get("error"):
        _complain(figures["error"])
        return 1
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        with hearing_requests() as request:
            args = parse(sys.argv[1:] if argv is None else argv)
            args.stop_request = request
            with guarded_streams(never_wait=args.command == "play") as out:
                return _run(args, out)
    except KeyboardInterrupt:  # before the work began, or while a terminal held up its last lines
        return 1
