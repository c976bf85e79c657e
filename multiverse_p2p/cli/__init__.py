"""The command line. Exit status 0 is a normal end, 2 bad usage, and 1 any other failure."""

import importlib
import io
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from lockstep import LockstepError

from ..matches.report import Report
from ..system.errors import MultiverseError, UsageError
from ..system.files import check_writable
from .arguments import parse

_EXTRAS = {
    "torch": "train",
    "h5py": "train",
    "PIL": "reference",
    "huggingface_hub": "import",
    "safetensors": "import",
    "av": "video",
}
_MODULES = {"import": "import_world"}


def _explain(error: BaseException, command: str) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if not isinstance(error, ModuleNotFoundError):
        return str(error)
    target = "."
    if error.name in _EXTRAS:
        extra = "import" if command == "import" else _EXTRAS[error.name]
        target = f".[{extra}]"
    return f"this needs the package '{error.name}'; in a clone, run: pip install -e \"{target}\""


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a rival's name may not fit this terminal's encoding
    args = parse(sys.argv[1:] if argv is None else argv)
    report: Report | dict[str, Any] = Report() if args.command in ("play", "verify") else {}
    report_path = None
    failure = None
    try:
        if getattr(args, "report", None):
            check_writable(args.report, "the report")
            report_path = args.report
        # Each command loads only its own needs: a race never imports torch.
        module = importlib.import_module(f".{_MODULES.get(args.command, args.command)}", __name__)
        module.run(args, report)
    except UsageError as error:
        print(f"multiverse-p2p: {error} (see --help)", file=sys.stderr)
        return 2
    except (MultiverseError, LockstepError, OSError, ModuleNotFoundError, KeyboardInterrupt) as error:
        failure = _explain(error, args.command)
    figures = asdict(report) if isinstance(report, Report) else report
    if failure:
        figures["error"] = failure
        if "end_reason" in figures:
            figures["end_reason"] = "error"
    if report_path:
        try:
            report_path.write_text(json.dumps(figures, indent=1) + "\n", "utf-8")
        except OSError as error:
            figures["error"] = figures.get("error") or f"cannot write the report to {report_path}: {error.strerror}"
    if figures.get("error"):
        print(f"multiverse-p2p: {figures['error']}", file=sys.stderr)
        return 1
    return 0
