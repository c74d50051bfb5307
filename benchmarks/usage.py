"""Processes, and what they have used as Linux counts it."""

import multiprocessing
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def paused(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """So that what is sent meanwhile meets it as a backlog."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def isolated(function: Callable[..., T], *arguments: object) -> T:
    """Call it in a new process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def seconds_of(function: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def cpu_seconds(pid: int) -> float:
    """Of all its threads. This is clock_getcpuclockid(3), which Python lacks; /proc counts only in hundredths."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_mb(pid: int) -> float:
    return _status_mb(pid, "VmRSS")


def peak_mb(pid: int) -> float:
    return _status_mb(pid, "VmHWM")


def _status_mb(pid: int, key: str) -> float:
    """Zero for a process that is ending."""
    kibibytes = re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes[1]) * 1024 / 1e6 if kibibytes else 0.0
