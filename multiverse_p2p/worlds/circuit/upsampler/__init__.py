"""The circuit's picture on screen. It never feeds back into a state, so it may use floats."""
