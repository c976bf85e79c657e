"""Records the drives of tests/tour_golden.py and their checksums, with release 0.2 as git has it.

python tests/labs/golden.py

Run it to add a drive, and never to make a test pass. It prints what the drives cover, and writes nothing if they
miss anything. To find that out it looks inside the release, so its imports are the release's and not today's.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "6b08d82"


def main():
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        env = os.environ | {"PYTHONPATH": os.pathsep.join([release, str(ROOT / "tests")])}
        return subprocess.call([sys.executable, Path(__file__).with_name("golden_recorder.py"), release], env=env)


if __name__ == "__main__":
    sys.exit(main())
