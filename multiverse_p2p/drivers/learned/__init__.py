"""Bots for any learned world."""
