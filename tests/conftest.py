import os

import pytest
import toy_world
from hypothesis import HealthCheck, settings
from processes import ROOT, Launch

from multiverse_p2p import load_world
from multiverse_p2p.cli import main
from multiverse_p2p.worlds.registry import REGISTRY

os.environ.setdefault("MULTIVERSE_P2P_CACHE", str(ROOT / ".pytest_cache" / "multiverse-p2p"))
os.environ["MULTIVERSE_P2P_DISCOVERY"] = "off"  # no multicast outside a test's own namespace
# The workers share the cores, and threads that spin would starve them. They inherit this.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The game's default world goes first."""
    items.sort(key=lambda item: item.path.parent != ROOT / "tests" / "worlds" / "tour")


@pytest.fixture(scope="session")
def world():
    return load_world("circuit", backend="cpu")


@pytest.fixture(scope="session")
def tour():
    return load_world("tour", backend="cpu")


@pytest.fixture(scope="session")
def speedway():
    return load_world("speedway", backend="cpu")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MULTIVERSE_P2P_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")  # for each test, since importing PettingZoo sets another


@pytest.fixture
def ring(tmp_path, monkeypatch):
    """The toy world, registered and installed."""
    monkeypatch.setitem(REGISTRY, toy_world.STEP, toy_world.CODE)
    return load_world(toy_world.write_ring(tmp_path / "home" / "worlds" / "ring"), backend="cpu")


@pytest.fixture
def launch(tmp_path):
    peers = []

    def start(name, *flags, **options):
        peers.append(Launch(tmp_path, name, *flags, **options))
        return peers[-1]

    yield start
    for peer in peers:
        peer.kill()


@pytest.fixture
def run(capsys):
    """The program in this process: its exit status, output and errors."""

    def call(*words):
        try:
            status = main(list(map(str, words)))
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return call
