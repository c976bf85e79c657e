"""The built wheel, run from an empty folder, and the version that it shares with a clone."""

import importlib.metadata
import os
import subprocess
import sys

import pytest
from processes import ROOT, verified

from multiverse_p2p import __version__


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "zipfile", "-e", next(folder.glob("*.whl")), folder / "site"], check=True)
    return folder / "site"


@pytest.fixture
def python(site, tmp_path):
    """Runs code that finds the wheel ahead of any other copy, and gives its output."""
    (tmp_path / "empty").mkdir()

    def call(code, *words):
        command = [sys.executable, "-c", code, *map(str, words)]
        env = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path / "empty", env=env, text=True)

    return call


# As the script that pip makes of the wheel's entry point.
COMMAND = """
import importlib.metadata, sys
(script,) = importlib.metadata.distribution("multiverse-p2p").entry_points
main = script.load()
print(main.__code__.co_filename)
sys.exit(main())
"""


@pytest.mark.usefixtures("tour")  # so that its kernels are compiled once
def test_the_wheel_races_the_tour_by_default_with_the_bits_of_the_clone(site, python, tmp_path):
    replay = tmp_path / "race.mvr"
    out = python(COMMAND, "--solo", "--headless", "--track", "mirage", "--ticks", 20, "--record", replay)
    assert out.startswith(str(site))
    assert verified(replay, "--world", ROOT / "weights" / "tour")["ticks"] == 20
    assert (site / "multiverse_p2p/weights/tour/decoder.npz").exists()


def test_the_wheel_races_the_circuit_and_lists_its_demos(site, python):
    assert (site / "multiverse_p2p/weights/circuit/upsampler.npz").exists()
    out = python(
        "from multiverse_p2p.cli import main; from multiverse_p2p.worlds.bundle import find_world\n"
        "import sys; sys.modules['numba'] = None\n"
        "from multiverse_p2p.matches.saved.recording import list_replays\n"
        "assert 'tour.mvr' in [replay.path.name for replay in list_replays()]\n"
        "print(find_world('circuit')); main(['--solo', '--world', 'circuit', '--headless', '--ticks', '9'])"
    )
    assert out.startswith(str(site)) and "after 9 ticks" in out


def test_the_wheel_and_the_clone_give_one_version(site, python, run):
    (wheel,) = importlib.metadata.distributions(path=[str(site)])
    assert wheel.version == __version__
    assert run("--version") == (0, f"multiverse-p2p {__version__}\n", "")
    assert python(COMMAND, "--version").splitlines()[1:] == [f"multiverse-p2p {__version__}"]
