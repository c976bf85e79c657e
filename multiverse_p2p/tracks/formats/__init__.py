"""The files that hold a track. Each reader turns a file's bytes into a `Sketch`."""
