"""Learning the memory of the place, and the camera with it, by gradients that are written out by hand."""
