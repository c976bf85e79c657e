import pytest
from hypothesis import HealthCheck, settings

from multiverse_p2p import load_world

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def world():
    return load_world("circuit", backend="cpu")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MULTIVERSE_P2P_HOME", str(tmp_path / "home"))
