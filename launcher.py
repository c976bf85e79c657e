"""Starts Multiverse P2P from a clone. Installed, the same program is `multiverse-p2p`."""

import sys

try:
    from multiverse_p2p.cli import main
except ModuleNotFoundError as error:
    sys.exit(f"multiverse-p2p: the package '{error.name}' is not installed; run `pip install -e .` in this folder")
except ImportError as error:
    cure = "; install Microsoft's Visual C++ Redistributable" if sys.platform == "win32" else ""
    sys.exit(f"multiverse-p2p: a library does not load ({error}){cure}")
except KeyboardInterrupt:
    sys.exit("multiverse-p2p: interrupted")

if __name__ == "__main__":
    sys.exit(main())
