"""Scores a world against the reference racer. Each measure takes a seed, and a share of its full length to run."""
