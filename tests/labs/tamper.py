"""Changes one line of each theme's scenery, each sky and each force in a copy, and shows that a golden test fails.

python tests/labs/tamper.py            # or some of the changes' numbers
"""

import subprocess
import sys
from itertools import product
from typing import NamedTuple

from undo import Undoing, chosen, is_caught, pytest_command, source_copy

GOLDEN = "worlds/tour/test_golden.py release"
SIGN = "E   AssertionError: the bits of"  # and not a line that fails to run
# The known answer is left out of the copy, so that each change is caught by the golden checksums themselves.
KNOWN_ANSWER = "fault = world.fault()", "fault = None"
# Kernels are compiled again when a file that they import changes. This spares them that where a .before file says so.
# At worst it could hide a change, and never fail a test.
AS_BEFORE = """

def _source(path):
    before = path.with_suffix(".before")
    return (before if before.exists() else path).read_bytes()
"""


class Change(NamedTuple):
    what: str
    line: str  # or a part of one, which is found wherever it is in worlds/
    changed: str
    compiled: bool = False


def sky_change(index, time, weather):
    """A 256th off its weight, and only once that sky has wholly set in."""
    line = "weights = sky_weights(sky)"
    return Change(f"{weather} {time}", line, f"{line}; weights[{index}] -= 256 * (weights[{index}] == 1 << 16)")


SKIES = product(("day", "dusk", "night"), ("clear", "rain", "fog"))
CHANGES = (
    Change("the meadow's wind turbines", '"wind turbine", 700, (60, 160)', '"wind turbine", 700, (61, 160)'),
    Change("the desert's cacti", '"cactus", 22, (3, 40)', '"cactus", 22, (3, 41)'),
    Change("the alpine boulders", '"snowy boulder", 55, (5, 30)', '"snowy boulder", 55, (5, 31)'),
    Change("the city's palms", '"palm", 90, (2, 4)', '"palm", 90, (2, 5)'),
    *(sky_change(index, *sky) for index, sky in enumerate(SKIES)),
    # Each of a force's changes is the least that its fixed point can hold.
    Change("the tyres", "steer, surface, wet]", "steer, surface, max(wet - 1, 0)]", compiled=True),
    Change("the slipstream", "forward, rival_forward])", "forward, rival_forward + 1])", compiled=True),
    Change("a wall", "WALL, gap, body.velocity, lever)", "WALL, gap, body.velocity, lever + 1)", compiled=True),
    Change("contact", "rival.velocity), lever)", "rival.velocity), lever + 1)", compiled=True),
)


def path_with(line, copy):
    """Only the tour's step is searched, with the parts that it shares and its loading."""
    worlds = copy / "multiverse_p2p" / "worlds"
    files = [*worlds.glob("*.py"), *worlds.glob("parts/**/*.py"), *worlds.glob("tour/**/*.py")]
    found = [path for path in files if line in path.read_text()]
    assert len(found) == 1, f"{len(found)} files have {line!r}"
    return found[0].relative_to(copy)


def is_noticed(change, copy):
    path = path_with(change.line, copy)
    before = (copy / path).with_suffix(".before")
    if not change.compiled:
        before.write_bytes((copy / path).read_bytes())
    caught = is_caught(Undoing(change.what, path, change.line, change.changed, GOLDEN), copy, SIGN)
    before.unlink(missing_ok=True)
    return caught


def main():
    with source_copy() as copy:
        loading = copy / path_with(KNOWN_ANSWER[0], copy)
        loading.write_text(loading.read_text().replace(*KNOWN_ANSWER))
        with (copy / "multiverse_p2p" / "system" / "sources.py").open("a") as sources:
            sources.write(AS_BEFORE)
        subprocess.run([sys.executable, *pytest_command(GOLDEN)], cwd=copy, check=True)  # unchanged, it passes
        caught = [is_noticed(change, copy) for change in chosen(CHANGES)]
    return 0 if all(caught) else 1


if __name__ == "__main__":
    sys.exit(main())
