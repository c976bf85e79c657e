"""The PettingZoo environment, under its public name. It needs the extra [agents]."""

from .drivers.environment import RaceEnv, parallel_env

__all__ = ["RaceEnv", "parallel_env"]
