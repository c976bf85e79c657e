"""Fitting a world to the reference racer, exporting it as integers, and scoring it."""
