"""nbstream as users run it: in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import free_port, wait_for

NBSTREAM = (sys.executable, "-m", "nbstream")


def environment(settings):
    """`kafka__client="x"` becomes NBSTREAM_KAFKA__CLIENT=x."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NBSTREAM_")}
    as_text = {key: json.dumps(it) if isinstance(it, dict | list) else str(it) for key, it in settings.items()}
    return inherited | {f"NBSTREAM_{key.upper()}": value for key, value in as_text.items()}


def nbstream(*arguments, stdin=None, **settings):
    command = [*NBSTREAM, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment(settings), timeout=120)


def http_get(url):
    """The status and the body; status 0 if nothing listens."""
    try:
        with urllib.request.urlopen(url, timeout=10) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as reply:
        return reply.code, reply.read().decode()
    except OSError:
        return 0, ""


class WorkerProcess:
    def __init__(self, log, settings, command=(*NBSTREAM, "run")):
        self.settings = {"http__port": free_port()} | settings
        self._log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(command, env=environment(self.settings), stdout=output, stderr=output)

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path):
        return http_get(f"http://127.0.0.1:{self.settings['http__port']}{path}")

    def samples(self):
        return [
            sample for family in text_string_to_metric_families(self.get("/metrics")[1]) for sample in family.samples
        ]

    def metric(self, name, **labels):
        """The sum of the samples of nbstream_<name> that have these labels."""
        return sum(
            it.value for it in self.samples() if it.name == f"nbstream_{name}" and labels.items() <= it.labels.items()
        )

    def wait_until(self, condition, what, timeout=90):
        def holds():
            assert self.process.poll() is None, f"the worker ended with status {self.process.returncode}:\n{self.log}"
            return condition()

        try:
            wait_for(holds, what, timeout)
        except TimeoutError as error:
            raise AssertionError(f"{error}; /readyz: {self.get('/readyz')}\n{self.log}") from None
        return self

    def compiled(self):
        """For an install with no cache, which on a busy machine compiles for minutes."""
        return self.wait_until(lambda: "starting with" in self.log, "the compiler", timeout=900)

    def ready(self):
        return self.wait_until(lambda: self.get("/readyz")[0] == 200, "readiness")

    def not_ready(self, reason):
        return self.wait_until(
            lambda: (it := self.get("/readyz"))[0] == 503 and reason in it[1], f"/readyz to say {reason!r}"
        )

    def learned(self, events):
        return self.wait_until(lambda: self.metric("model_events") == events, f"{events} events to be learned")

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def failure(self):
        """Wait for it to stop by itself, and return its last words."""
        assert self.process.wait(90) == 1, self.log
        last = [json.loads(line) for line in self.log.splitlines()][-1]
        assert last["level"] == "error"
        return last["message"]
