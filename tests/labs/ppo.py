"""Learns to lap with Stable-Baselines3, from the state observation.

pip install -e ".[agents]" stable-baselines3
python tests/labs/ppo.py
python launcher.py --host --driver tests/labs/ppo.py:Driver
"""

import argparse
import time

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

POLICY = "ppo.zip"
PEDALS = (10, 0), (4, 0), (0, 10)
ACTIONS = [(throttle, brake, steering, 0) for throttle, brake in PEDALS for steering in (0, 3, 5, 7, 10)]
HELD_TICKS = 3


class Coarse(gymnasium.Wrapper):
    """Fewer actions, each held for a few ticks, are quicker to explore."""

    def __init__(self, env):
        super().__init__(env)
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))

    def step(self, action):
        total_m = 0
        for _ in range(HELD_TICKS):
            observation, metres, terminated, truncated, info = self.env.step(ACTIONS[action])
            total_m += metres
            if terminated or truncated:
                break
        return observation, total_m / 20, terminated, truncated, info


class Driver:
    observation = "state"

    def __init__(self):
        torch.set_num_threads(1)
        self._model = PPO.load(POLICY, device="cpu")

    def __call__(self, observation):
        return ACTIONS[self._model.predict(observation, deterministic=True)[0]]


def race(**arguments):
    return gymnasium.make("multiverse_p2p.agents:Race-v0", backend="cpu", observation="state", **arguments)


def lap_s(env):
    """From a standing start, or None if it does not get round."""
    driver = Driver()
    observation, info = env.reset(seed=1)
    for tick in range(1, 180 * 30):
        observation, _, terminated, truncated, info = env.step(driver(observation))
        if info["lap"]:
            return round(tick / 30, 1)
        if terminated or truncated:
            break
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--world", default="tour")
    parser.add_argument("--steps", type=int, default=200_000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    envs = make_vec_env(lambda: Coarse(race(world=args.world, max_cycles=2400)), n_envs=8, seed=0)
    model = PPO("MlpPolicy", envs, 1e-3, n_steps=256, batch_size=256, gamma=0.97, ent_coef=0.005, seed=0, device="cpu")
    model.learn(args.steps).save(POLICY)
    print(f"Trained in {time.process_time():.0f} s of CPU time, and saved as {POLICY}")
    print(f"Seconds for a lap against a bot: {lap_s(race(world=args.world))}")


if __name__ == "__main__":
    main()
