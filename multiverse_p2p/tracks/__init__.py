"""Tracks as data: a small integer document, the geometry that follows from it, and the ways to get one."""
