"""The PettingZoo environment."""

import pytest

api = pytest.importorskip("pettingzoo.test", reason="needs the agents extra")
from multiverse_p2p.agents import parallel_env  # noqa: E402
from multiverse_p2p.drivers.circuit import Bot  # noqa: E402


@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_tests():
    api.parallel_api_test(parallel_env(max_cycles=150), num_cycles=200)
    api.parallel_seed_test(lambda: parallel_env(max_cycles=100), num_cycles=150)


def test_the_rewards_add_up_to_a_lap_and_the_race_terminates():
    env, totals = parallel_env(laps=1, render_mode="rgb_array"), [0, 0]
    observations, _ = env.reset(seed=3)
    assert observations["seat_0"][40, 32, 0] > observations["seat_1"][40, 32, 0], "orange, then blue"
    bots = [Bot(env.world.track, seat) for seat in (0, 1)]
    while env.agents:
        actions = [(c.throttle, c.brake, c.steer + 5, c.respawn) for c in (bot(env.race) for bot in bots)]
        _, rewards, ended, late, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        totals = [total + reward for total, reward in zip(totals, rewards.values(), strict=True)]
    assert all(ended.values()) and not any(late.values()) and sum(info["won"] for info in infos.values()) == 1
    assert min(totals) == pytest.approx(1152, abs=3) and env.render().shape == (48, 128, 3)
    with pytest.raises(RuntimeError, match="reset"):
        env.step({})
