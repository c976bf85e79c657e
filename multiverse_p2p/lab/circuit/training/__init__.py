"""Fitting a world to the reference racer, and exporting it as integers."""
