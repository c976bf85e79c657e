"""A separate package that offers a world with cars through its entry point."""

import contextlib
import pickle
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from party import Party
from processes import ROOT, verified

from multiverse_p2p import MultiverseError, World, check_world, load_world
from multiverse_p2p.matches.setup.plan import Plan
from multiverse_p2p.ui.pages.home import Home
from multiverse_p2p.ui.worlds import Worlds

PROJECT = """
[project]
name = "ring-world"
version = "1"

[project.entry-points."multiverse_p2p.worlds"]
roundabout = "ring_world:Ring"
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    (folder / "pyproject.toml").write_text(PROJECT)
    (folder / "ring_world").mkdir()
    shutil.copy(ROOT / "tests" / "toy_ring.py", folder / "ring_world" / "__init__.py")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=folder, check=True)
    with zipfile.ZipFile(next(folder.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def installed(site, write, monkeypatch):
    monkeypatch.syspath_prepend(site)


def join_with_no_world(party):
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(Party(party._stack).open, mode="join", address=party.address, world=None)
        party.until(opening.done)
    return party.adopt(opening.result())


@pytest.mark.usefixtures("installed")
def test_its_world_races_by_name_and_a_guest_and_a_replay_find_it():
    with contextlib.ExitStack() as stack:
        party = Party(stack)
        party.host(world="roundabout", ticks=6, record=Path("a.mvr"))
        join_with_no_world(party)
        host, guest = party.finish()
    assert (guest.ticks, guest.checksum, guest.follow_mode) == (6, host.checksum, False)
    assert verified(Path("a.mvr"))["checksum"] == host.checksum


def test_no_host_makes_a_guest_import_anything(write):
    write()
    with contextlib.ExitStack() as stack:
        party = Party(stack)
        party.host(world="mine:Mine")
        write()
        with pytest.raises(MultiverseError, match="a model of its own, Mine, and code is never sent"):
            join_with_no_world(party)
    assert "mine" not in sys.modules


@pytest.mark.usefixtures("installed")
def test_the_menu_lists_it_and_it_gets_a_time_trial(run):
    home = Home(None, Worlds(), None, Plan())
    assert "roundabout" in home._world_names and "ring_world" not in sys.modules
    home.set_world("roundabout")
    assert home.abilities.trials and isinstance(Worlds().load("roundabout"), World)
    assert check_world("roundabout").patch_bytes is None
    status, out, _ = run("--trial", "--headless", "--world", "roundabout", "--laps", 1)
    assert status == 0 and "finished" in out.lower()
    assert "packages offer roundabout" in run("--solo", "--headless", "--world", "roundabuot")[2]


@pytest.mark.usefixtures("installed")
def test_it_gets_the_state_observation_and_its_exceptions_are_its_own():
    env = pytest.importorskip("multiverse_p2p.agents").parallel_env("roundabout", observation="state")
    env.reset(seed=0)
    observations, *_ = pickle.loads(pickle.dumps(env)).step(dict.fromkeys(env.agents, (10, 0, 5, 0)))
    assert observations["seat_0"][0] == pytest.approx(20 / 30)
    world = load_world("roundabout")
    with pytest.raises(MultiverseError, match=r"the model roundabout failed in _step: AttributeError.*ring_world"):
        world.step(world.start(), [None, None])
