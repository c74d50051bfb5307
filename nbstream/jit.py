"""How kernels are compiled. They never allocate and never check an index: their callers provide the room."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array
Function = TypeVar("Function", bound=Callable[..., Any])

ABSENT = -1  # in place of an index

# Without numba's runtime nothing can allocate, and passing arrays around costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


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


def _part(function: Function, *, prefer_literal: bool = False, **options: object) -> Function:
    overload(function, options | _OPTIONS, strict=False, prefer_literal=prefer_literal)(lambda *_: function)
    return function


def step(function: Function) -> Function:
    """A part of a kernel."""
    return _part(function)


def inline(function: Function) -> Function:
    """A part that runs for every value, where a call would cost more than the work."""
    return _part(function, forceinline=True)


def unrolled(function: Function) -> Function:
    """An inline part that is compiled anew when given a constant: with 2 classes, its loops become straight code."""
    return _part(function, prefer_literal=True, forceinline=True)


def summing(function: Function) -> Function:
    """An unrolled part whose additions may be done in any order, and so several at once."""
    return _part(function, prefer_literal=True, forceinline=True, fastmath={"reassoc"})
