"""Bots for any track."""
