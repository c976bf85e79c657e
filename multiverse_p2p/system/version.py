"""The package's version. The build reads it from here, so a clone that is not installed knows it too."""

__version__ = "0.3.0"
