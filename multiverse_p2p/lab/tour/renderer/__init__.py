"""The reference renderer: it shades the white box in floats, to make training frames and to score the model."""
