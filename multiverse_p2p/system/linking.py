"""Less work for the compiler when one kernel calls another.

Left alone, numba gives the callee wrappers for Python and C, optimises it and makes machine code of it, once for each
constant that it is called with, and then does it all again inside the caller. Here the callee is a twin that stops at
LLVM's unoptimised form. This is numba's private API, as in jit.py.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import codegen, compiler, registry, types
from numba.core.types.misc import unliteral


class _UnfinishedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # there is no machine code to tell

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    inlined = False

    def __init__(self, typing_context: Any, target_context: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing_context, target_context, _UnfinishedLibrary(target_context.codegen(), "callee"), *rest)

    def define_pipelines(self) -> Any:
        """By now numba has noted the options. It compiles its own `min`, `np.empty` and so on anew for each set."""
        self.state.flags.no_cpython_wrapper = True
        self.state.flags.forceinline = self.inlined
        return super().define_pipelines()


class _InlinedPipeline(_Pipeline):
    inlined = True


class _Callee(registry.CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template([unliteral(kind) for kind in args], kws)


class _Caller(registry.CPUDispatcher):  # type: ignore[misc]
    callee: _Callee

    @property
    def _numba_type_(self) -> Any:
        """What a kernel finds under this one's name."""
        return types.Dispatcher(self.callee)


def link_lightly(dispatcher: Any, function: Callable[..., Any], options: dict[str, Any]) -> None:
    pipeline = _InlinedPipeline if options.get("forceinline") else _Pipeline
    shared = {name: value for name, value in options.items() if name != "forceinline"}
    callee = numba.njit(pipeline_class=pipeline, **shared)(function)
    callee.__class__ = _Callee
    dispatcher.callee = callee
    dispatcher.__class__ = _Caller
