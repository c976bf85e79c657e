"""The PettingZoo and Gymnasium environments, under their public names. They need the extra [agents]."""

from .drivers.environment import RaceEnv, env, parallel_env, raw_env
from .drivers.solo_environment import SoloEnv

__all__ = ["RaceEnv", "SoloEnv", "env", "parallel_env", "raw_env"]
