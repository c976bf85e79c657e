"""Where each group of blobs stands, as a camera sees it."""

import numpy as np

ROWS, COLUMNS = 192, 256
SCENERY, SKY, FIRST_CAR = range(3)
GROUPS = FIRST_CAR + 2

PIXEL_BITS = 8  # places on the screen are in 1 / 256 of a pixel
PIXEL = 1 << PIXEL_BITS
OPAQUE = 255

# The scenery's axes are the terrain's, from its corner. The sky's are those too, from the eye. A car's are its own.
PLACING = np.dtype(
    [
        ("group", np.int64),
        ("rotation", np.int64, (3, 3)),  # the camera's right, down and forward in the group's axes, in 1 / ONE
        ("eye", np.int64, 3),  # in 1 / ONE m
        ("focal", np.int64),  # in 1 / PIXEL
        ("mark", np.int64),  # what the network is told of this group's pixels, from -127 to 127
        ("opacity", np.int64),  # of the whole group, up to OPAQUE
    ]
)
