"""Checks that hold for any exact world, on the CPU and on a GPU."""
