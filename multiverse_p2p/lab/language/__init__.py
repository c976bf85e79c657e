"""Distils the model in weights/words. See docs/words.md."""
