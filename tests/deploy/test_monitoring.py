"""A real Prometheus, scraping two workers that the Compose stack's feed keeps busy."""

import json
import math
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml

from tests.deploy.files import DEPLOY, RULE_FILE
from tests.deploy.programs import output_of
from tests.support.needs import program
from tests.support.processes import environment
from tests.support.waiting import free_port, is_listening, wait_for

PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
VARIABLES = {"$job": "nbstream", "$__rate_interval": "1m", "$__range": "30m"}
IN_FOLDER = ("--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn")


@contextmanager
def in_background(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def prometheus(folder, workers):
    """Yields a function from a query to the numbers that it returns."""
    port, targets = free_port(), [f"127.0.0.1:{it.settings['http__port']}" for it in workers]
    job = {"job_name": "nbstream", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [job]}))

    def ask(query):
        for variable, value in VARIABLES.items():
            query = query.replace(variable, value)
        try:
            with urlopen(f"http://127.0.0.1:{port}/api/v1/query?{urlencode({'query': query})}", timeout=30) as reply:
                values = [float(it["value"][1]) for it in json.load(reply)["data"]["result"]]
        except HTTPError as error:
            assert error.code == 503, f"{query}: {error.read()}"  # noqa: PT017 - 503 says that it is starting
            return []
        return list(filter(math.isfinite, values))

    with in_background(program("prometheus"), f"--web.listen-address=127.0.0.1:{port}", *IN_FOLDER, cwd=folder):
        wait_for(lambda: is_listening(port), "Prometheus")
        yield ask


def test_every_query_of_the_dashboard_the_alerts_and_the_autoscaler_finds_its_data(one_site):
    site = one_site.create(score=2)
    site.send("train", [b"not JSON"])
    workers = [site.worker(), site.worker()]
    scaler = yaml.safe_load((DEPLOY / "kubernetes/autoscaling/scaled-object.yaml").read_text())
    queries = [
        *(target["expr"] for panel in PANELS for target in panel.get("targets", ())),
        *set(re.findall(r"(?<![:\w])nbstream_\w+(?:\{.*?\})?", RULE_FILE.read_text())),
        scaler["spec"]["triggers"][0]["metadata"]["query"].replace("nbstream/nbstream", "nbstream"),
    ]
    with prometheus(site.folder, workers) as ask:
        with in_background(sys.executable, DEPLOY / "compose/feed.py", env=environment(site.settings)):
            for worker in workers:
                worker.ready()
            for query in queries:
                wait_for(lambda query=query: ask(query), f"data from {query}")
        for worker in workers:
            output_of("promtool", "check", "metrics", input=worker.get("/metrics")[1])

        (learned,) = (it["targets"][0]["expr"] for it in PANELS if it["title"] == "Events learned")
        wait_for(lambda: ask(learned) == [len(site.records("train")) - 1], "each label to be counted once")


def test_the_dashboards_panels_do_not_overlap():
    cells = [
        (x, y)
        for at in (panel["gridPos"] for panel in PANELS)
        for x in range(at["x"], at["x"] + at["w"])
        for y in range(at["y"], at["y"] + at["h"])
    ]
    assert len(cells) == len(set(cells))
    assert len({it["id"] for it in PANELS}) == len(PANELS)
