"""The reference racer of `tour`, and its training and evaluation."""
