"""How kernels are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime nothing can allocate, and passing arrays around costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_SOURCES = sorted([*Path(__file__).parent.glob("*.py"), Path(__file__).parent.with_name("limits.py")])
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """An entry point for Python, compiled once and cached on disk."""
    # numba's cache notices changes to the entry point's own file only, not to the steps that it calls.
    function.__qualname__ += f"_{_DIGEST}"
    return cast("Function", numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def _part(function: Function, *, prefer_literal: bool = False, **options: object) -> Function:
    options |= {"no_cfunc_wrapper": True, **_OPTIONS}
    overload(function, options, strict=False, prefer_literal=prefer_literal)(lambda *_: function)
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
