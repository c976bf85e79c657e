"""Worlds that are code of the user's: a `FrameModel`, or a subclass of `World`."""
