"""Training the tour's picture: the tables, the denoiser and the decoders."""
