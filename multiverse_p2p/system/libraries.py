"""Words for a library that is missing, or whose machine code does not load."""

import os
import sys

from .errors import first_line

_VISUAL_CPP = "https://learn.microsoft.com/cpp/windows/latest-supported-vc-redist"


def install_command(extra: str = "", package: str = "") -> str:
    """What to run in a clone to get one of our extras, or another package, or with neither, what we depend on."""
    project = f'".[{extra}]"' if extra else "."
    if "UV" not in os.environ:  # uv sets it for all that it starts
        return f'pip install "{package}"' if package else f"pip install -e {project}"
    # uv makes an environment for each launch, which pip does not reach.
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    more = f' --with "{package}"' if package else ""
    return f"uv run --no-project --python {python} --with-editable {project}{more} launcher.py"


def unloadable(error: BaseException) -> str:
    """A fresh Windows lacks the C++ runtime that ONNX Runtime and numba are linked with."""
    cure = "install its package again"
    if sys.platform == "win32":
        cure = f"install Microsoft's Visual C++ Redistributable from {_VISUAL_CPP}"
    return f"a library does not load ({first_line(error)}); {cure}"
