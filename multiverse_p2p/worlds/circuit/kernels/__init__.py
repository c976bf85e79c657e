"""Compiled twins of the step's NumPy parts. The NumPy is the definition; tests hold these to its bits."""

from .dynamics import CompiledDynamics
from .guide import CompiledGuide
from .sampler import CompiledSampler

__all__ = ["CompiledDynamics", "CompiledGuide", "CompiledSampler"]
