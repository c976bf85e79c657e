"""Worlds made of Enigma Labs' Multiverse checkpoint."""
