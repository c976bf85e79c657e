"""Words for a library that is installed, and whose machine code does not load."""

import sys

from .errors import first_line

_VISUAL_CPP = "https://learn.microsoft.com/cpp/windows/latest-supported-vc-redist"


def unloadable(error: BaseException) -> str:
    """A fresh Windows lacks the C++ runtime that ONNX Runtime and numba are linked with."""
    cure = "install its package again"
    if sys.platform == "win32":
        cure = f"install Microsoft's Visual C++ Redistributable from {_VISUAL_CPP}"
    return f"a library does not load ({first_line(error)}); {cure}"
