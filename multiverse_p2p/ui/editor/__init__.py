"""The track editor, and the map that it and the `track` command draw."""
