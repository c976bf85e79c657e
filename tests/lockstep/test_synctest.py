import random
import re
import subprocess
import sys

import pytest
from processes import ROOT
from toy import Toy

from lockstep import SyncError, Terms, sync_test
from multiverse_p2p.worlds.loading import race_in


class Dicey(Toy):
    def step(self, state, inputs):
        return state[0] + 1, random.getrandbits(64) if state[0] == 20 else state[1]


class Scribbler(Toy):
    def start(self, seed, options):
        return [0, seed]

    def step(self, state, inputs):
        state[0] += 1
        return state


class Meddler(Toy):
    def start(self, seed, options):
        return [0, seed]

    def predict(self, state, inputs):
        state[1] += 1
        return state


class Moody(Toy):
    def step(self, state, inputs):
        return state[0] + 1, random.getrandbits(64) if inputs.events else state[1]


class Forgetful(Toy):
    def load(self, data):
        return super().load(data)[0], 0


@pytest.mark.parametrize(
    ("game", "tick", "cause", "part"),
    [
        (Dicey(), 21, "another state", "value"),
        (Scribbler(), 0, "changed the state", "tick"),
        (Meddler(), 0, "predict changed", "value"),
        (Forgetful(), 0, "save and load", "value"),
    ],
)
def test_the_detector_fires(game, tick, cause, part):
    with pytest.raises(SyncError, match=cause) as caught:
        sync_test(game, Terms(1))
    assert (caught.value.tick, caught.value.parts) == (tick, [part])


def test_events_are_tried_when_they_are_given():
    sync_test(Moody(), Terms(1))
    with pytest.raises(SyncError, match="another state"):
        sync_test(Moody(), Terms(1), events=[b"rain"])


def test_the_shipped_world_is_fit_for_rollback(world):
    assert sync_test(race_in(world), Terms(1, {"laps": 3}), ticks=60) is None


def test_the_documented_toy_game_runs_on_lockstep_alone():
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "lockstep.md").read_text(), re.S))
    blocked = "import sys; sys.modules['multiverse_p2p'] = sys.modules['numpy'] = None\n"
    run = subprocess.run([sys.executable, "-c", blocked + code], cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stderr
    lines = run.stdout.splitlines()
    assert len(lines) == 3 and len(set(lines)) == 1
    assert all("tick=60" in line for line in lines)
