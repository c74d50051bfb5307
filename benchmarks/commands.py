"""nbstream's commands, which must succeed."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.usage import peak_mb
from tests.support.processes import NBSTREAM, environment

_POLL_SECONDS = 0.005


class Outcome(NamedTuple):
    output: bytes
    seconds: float
    peak_mb: float


def run(*arguments: object, **settings: object) -> Outcome:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        began, peak = time.perf_counter(), 0.0
        command = [*NBSTREAM, *map(str, arguments)]
        with subprocess.Popen(command, stdout=output, stderr=errors, env=environment(settings)) as process:
            while process.poll() is None:  # the peak that wait4 gives would include this process's
                peak = max(peak, peak_mb(process.pid))
                time.sleep(_POLL_SECONDS)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"nbstream {arguments[0]} failed:\n{errors.read().decode()}")
        return Outcome(output.read(), seconds, peak)


def inspected(model: Path) -> dict[str, Any]:
    return json.loads(run("inspect", model, "--json").output)
