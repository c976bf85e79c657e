"""The PettingZoo environment, and policies of the user's."""

import copy
import pickle
import re
import runpy
import sys
from functools import partial

import numpy as np
import pytest
from processes import ROOT

from multiverse_p2p import Conditions, load_replay

api = pytest.importorskip("pettingzoo.test", reason="needs the agents extra")
import gymnasium  # noqa: E402
from gymnasium.utils.env_checker import check_env  # noqa: E402

from multiverse_p2p.agents import env as aec_env  # noqa: E402
from multiverse_p2p.agents import parallel_env  # noqa: E402
from multiverse_p2p.drivers.circuit import Bot  # noqa: E402
from multiverse_p2p.drivers.policy import observe  # noqa: E402


@pytest.mark.filterwarnings("error", "ignore:reset has no option")
def test_pettingzoos_own_tests():
    api.parallel_api_test(parallel_env(max_cycles=150), num_cycles=200)
    api.parallel_seed_test(lambda: parallel_env(max_cycles=100), num_cycles=150)


def test_the_rewards_add_up_to_a_lap_and_the_race_terminates(monkeypatch):
    env, totals = parallel_env(laps=1, render_mode="rgb_array"), [0, 0]
    monkeypatch.setattr(type(env.world), "step", type(env.world).predict)  # the same cars, with no picture
    observations, _ = env.reset(seed=3)
    assert observations["seat_0"][40, 32, 0] > observations["seat_1"][40, 32, 0], "orange, then blue"
    bots = [Bot(env.world.track, seat) for seat in (0, 1)]
    while env.agents:
        actions = [(c.throttle, c.brake, c.steer + 5, c.respawn) for c in (bot(env.race) for bot in bots)]
        _, rewards, ended, late, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        totals = [total + reward for total, reward in zip(totals, rewards.values(), strict=True)]
    assert all(ended.values()) and not any(late.values()) and sum(info["won"] for info in infos.values()) == 1
    assert min(totals) == pytest.approx(1152, abs=3) and env.render().shape == (48, 128, 3)
    assert env.step({}) == ({},) * 5
    with pytest.raises(RuntimeError, match="reset"):
        env.step({"seat_0": [0, 0, 5, 0]})


def test_the_tour_with_bots_and_latents_copies_pickles_and_takes_options():
    env = parallel_env("tour", "cpu", seats=3, bots=2, track="ribbon", observation="latents")
    with pytest.warns(UserWarning, match="no option 'lap'"):
        observations, _ = env.reset(seed=1, options={"track": "dust bowl", "weather": "rain", "lap": 2})
    assert env.agents == ["seat_0"] and env.observation_space("seat_0").contains(observations["seat_0"])
    assert (env.race.track.name, env.race.conditions) == ("Dust Bowl", Conditions("rain"))
    env.step({"seat_0": [10, 0, 5, 0]})
    twins = env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    for twin in twins:
        for _ in range(3):
            twin.step({"seat_0": [10, 0, 4, 0]})
    assert len({twin.race.checksum() for twin in twins}) == 1 and env.race.cars[2].speed > 0
    env.reset()
    assert env.race.track.name == "Ribbon"


def follow_the_road(values):
    """The state observation is enough to drive on."""
    return [10 if values[0] < 0.6 else 0, 0, min(max(round(5 - 14 * values[10]), 0), 10), 0]


follow_the_road.observation = "state"


@pytest.mark.parametrize("name", ["tour", "circuit", "speedway"])
def test_the_state_observation_tells_of_the_road_and_the_rival_and_makes_no_picture(name, monkeypatch):
    if not (ROOT / "weights" / name).exists():
        pytest.skip("a source package lacks the speedway")
    env = parallel_env(name, "cpu", observation="state")
    observations, _ = env.reset(seed=1)
    monkeypatch.setattr(env.world, "backend", None)
    total_m = 0
    for _ in range(450):
        actions = {agent: follow_the_road(values) for agent, values in observations.items()}
        observations, rewards, _, _, infos = env.step(actions)
        total_m += rewards["seat_0"]
    ours = observations["seat_0"]
    one, other = env.race.cars
    assert total_m > 150 and abs(ours[3]) < 1 and ours[5] > 0.9, "on the road, and facing along it"
    assert 30 * ours[0] == pytest.approx(infos["seat_0"]["speed"], abs=0.5)
    assert 10 * np.hypot(*ours[28:30]) == pytest.approx(np.hypot(one.x - other.x, one.y - other.y), abs=0.01)
    assert not ours[32:].any() and env.observation_space("seat_0").contains(ours)
    assert env.state_space.contains(env.state()) and (observe(env.world, env.race, 0, "state") == ours).all()


@pytest.mark.filterwarnings("error", "ignore:.*has no option")
@pytest.mark.usefixtures("ring")
def test_gymnasiums_own_checks_and_vector_environments():
    race = "multiverse_p2p.agents:Race-v0"
    arguments = {"world": "ring", "backend": "cpu", "observation": "state", "laps": 1, "bots": 2}
    env = gymnasium.make(race, **arguments, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset()
    assert env.render().shape == (12, 48, 3)
    envs = gymnasium.make_vec(race, 3, **arguments)
    assert envs.reset(seed=0)[0].shape == (3, 42)
    endings = [envs.step(np.tile([10, 0, 5, 0], (3, 1)))[2] for _ in range(60)]
    assert np.sum(endings, 0).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="bots must be 3"):
        gymnasium.make(race, **arguments, seats=4)


@pytest.mark.filterwarnings("ignore:reset has no option", "ignore:Action space")
@pytest.mark.usefixtures("ring")
def test_it_takes_turns_and_has_the_generator_that_wrappers_use(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    api.render_test(partial(aec_env, "ring", "cpu"))
    api.api_test(aec_env("ring", "cpu", observation="state"), num_cycles=20)
    env = parallel_env("ring", "cpu")
    env.reset(seed=np.int64(4))
    assert env.unwrapped.np_random.integers(1 << 30) == np.random.default_rng(4).integers(1 << 30)


def test_the_manuals_example_runs_and_its_policy_drives_from_the_command_line(run, tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "python.md").read_text("utf-8")
    example = re.search(r"```python\n(# mine\.py.*?)```", manual, re.S)[1]
    (tmp_path / "mine.py").write_text(example.replace("max_cycles=300", "max_cycles=4"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    runpy.run_path("mine.py", run_name="__main__")
    assert run("--trial", "--headless", "--ticks", 2, "--driver", "mine:policy", "--record", "cli.mvr")[0] == 0
    assert load_replay("cli.mvr").controls[1][0].throttle == load_replay("mine.mvr").controls[3][0].throttle == 8


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nowhere:f", "No module named 'nowhere'"),
        ("faulty:missing", "has no attribute 'missing'"),
        ("faulty:wide", "steering from 0 to 10"),
        ("faulty:Raises", "faulty.py, line 3"),
    ],
)
def test_a_faulty_policy_gets_one_message(run, ring, tmp_path, monkeypatch, name, cause):
    (tmp_path / "faulty.py").write_text(
        "wide = lambda view: [0, 0, 11, 0]\nclass Raises:\n  __call__ = lambda *_: 1 / 0"
    )
    monkeypatch.syspath_prepend(tmp_path)
    status, _, err = run("--solo", "--headless", "--world", "ring", "--driver", name)
    assert status == 1 and cause in err.splitlines()[-1] and ("Traceback" in err) == ("Raises" in name)
