"""Starts Multiverse P2P from a clone. Installed, the same program is `multiverse-p2p`."""

import sys

try:
    from multiverse_p2p.cli import main
except ModuleNotFoundError as error:
    sys.exit(f"multiverse-p2p: the package '{error.name}' is not installed; run `pip install -e .` in this folder")

if __name__ == "__main__":
    sys.exit(main())
