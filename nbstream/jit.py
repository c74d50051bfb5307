"""How kernels are compiled. They never allocate and never check an index: their callers provide the room."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types import Dispatcher
from numba.core.types.misc import unliteral
from numba.core.typing.templates import builtin_registry
from numba.extending import models, register_model
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array
Function = TypeVar("Function", bound=Callable[..., Any])

ABSENT = -1  # in place of an index

# Without numba's runtime nothing can allocate, and passing arrays around costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PARTS: list[Any] = []  # numba holds them only weakly


def record_type(**members: str | np.dtype[np.void]) -> np.dtype[np.void]:
    return np.dtype(list(members.items()), align=True)


@functools.cache
def _digest(module: str) -> str:
    """Of a module and all that it imports from nbstream. numba's cache would notice changes to one file only."""
    source = (Path(__file__).parents[1] / f"{module.replace('.', '/')}.py").read_text("utf-8")
    imported = re.findall(r"^from (nbstream\S+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_digest, imported)]).encode()).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """An entry point for Python. It releases the GIL, and is compiled once if some folder can hold numba's cache."""
    function.__qualname__ += f"_{_digest(function.__module__)}"
    try:
        return cast("Function", numba.njit(function, cache=True, nogil=True, **_OPTIONS))
    except RuntimeError:  # a read-only install with no home
        return cast("Function", numba.njit(function, nogil=True, **_OPTIONS))


def fixed_kernel(function: Function) -> Function:
    """A kernel whose arguments always have the same types. Checking them would cost more than scoring an event."""
    dispatcher: Any = kernel(function)
    entry_points: list[Callable[..., object]] = []

    def call(*arguments: object) -> object:
        if not entry_points:
            entry_points.append(dispatcher.compile(tuple(map(numba.typeof, arguments))))
        return entry_points[0](*arguments)

    return cast("Function", dispatcher if numba.config.DISABLE_JIT else call)


class _PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A part is optimised and turned into machine code only within its kernels.

    numba would also do that for each part, with all that it calls, which takes several times as long.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, _name: str) -> int:
        self._ensure_finalized()
        return 0


class _PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., object]) -> object:
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _PartType(Dispatcher):
    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        """Not compiled anew for each constant that it is given."""
        return super().get_call_type(context, tuple(map(unliteral, arguments)), keywords)


register_model(_PartType)(models.OpaqueModel)


def _part(function: Function, *, forceinline: bool, fastmath: set[str] | bool = False) -> Function:
    """To Python it stays a plain function."""
    if not numba.config.DISABLE_JIT:
        options = _OPTIONS | {"forceinline": forceinline, "fastmath": fastmath, "no_cpython_wrapper": True}
        _PARTS.append(numba.njit(function, pipeline_class=_PartCompiler, **options))
        builtin_registry.register_global(function, _PartType(_PARTS[-1]))
    return function


def step(function: Function) -> Function:
    """A part of a kernel."""
    return _part(function, forceinline=False)


def inline(function: Function) -> Function:
    """A part for which a call would cost more than the work. Given 2 for its classes, its loops unroll."""
    return _part(function, forceinline=True)


def summing(function: Function) -> Function:
    """An inline part whose additions may be done in any order, and so several at once."""
    return _part(function, forceinline=True, fastmath={"reassoc"})
