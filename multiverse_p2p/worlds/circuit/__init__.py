"""The circuit: one memorised track for two cars. Released replays need this arithmetic, so it is frozen."""
