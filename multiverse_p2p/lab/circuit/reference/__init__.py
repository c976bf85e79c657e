"""A conventional racer that makes training data and scores the model. Playing never imports it."""
