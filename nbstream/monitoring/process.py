"""The metrics of the process, which are served before the model's code has been imported."""

import platform

from prometheus_client import CollectorRegistry, Gauge, Info, ProcessCollector, disable_created_metrics

from nbstream import __version__


class ProcessMetrics:
    def __init__(self) -> None:
        disable_created_metrics()
        self.registry = registry = CollectorRegistry()
        self._build = Info("nbstream_build", "The version, Kafka client and method in use.", registry=registry)
        self.ready = Gauge("nbstream_ready", "1 while /readyz answers 200.", registry=registry)
        self.broker_up = Gauge(
            "nbstream_broker_up", "1 if Kafka answered the latest questions about the topics.", registry=registry
        )
        ProcessCollector(registry=registry)

    def describe(self, client: str, method: str, guarantee: str) -> None:
        build = {"version": __version__, "python": platform.python_version()}
        self._build.info(build | {"client": client, "method": method, "guarantee": guarantee})
