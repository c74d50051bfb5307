"""How kernels are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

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


def step(function: Function) -> Function:
    """A part of a kernel."""
    return cast("Function", register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A part of a kernel that runs for every value, where a call would cost more than the work."""
    return cast("Function", register_jitable(no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function))
