"""The reference physics of `tour`, drivers for it, and the fitting and evaluation of the learned dynamics."""
