"""Worlds trained on footage alone."""
