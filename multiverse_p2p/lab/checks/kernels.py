"""Whether numba works on this machine."""

from ...worlds.circuit import compiled


def kernels_compile() -> bool:
    """The circuit's stand for all. Compiling them also saves its next race the work."""
    return compiled.load(compiled.STEP) and compiled.load(compiled.PICTURE)
