"""Scoring the integer tour, closed loop, on tracks that training never saw."""
