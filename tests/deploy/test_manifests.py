"""The Compose file and the Kubernetes manifests, as their own tools read them."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from nbstream.settings import load_settings
from tests.deploy.files import DEPLOY, ROOT, RULES
from tests.deploy.programs import output_of

WORKER_BYTES, SLOWEST_STOP_SECONDS = 250e6, 40


@pytest.fixture
def services():
    stack = output_of("docker-compose", "--file", DEPLOY / "compose/compose.yaml", "config", "--format", "json")
    return json.loads(stack)["services"]


def test_the_compose_stack_listens_only_on_loopback(services):
    assert {port.get("host_ip") for it in services.values() for port in it.get("ports", ())} == {"127.0.0.1"}


def test_the_compose_stack_finds_its_files(services):
    mounts = [mount for it in services.values() for mount in it["volumes"] if mount["type"] == "bind"]
    build = services["worker"]["build"]
    for path in (*(Path(it["source"]) for it in mounts), Path(build["context"], build["dockerfile"])):
        assert path.exists()
    output_of("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")


def test_the_compose_workers_settings_load_and_name_the_stacks_broker(services):
    kafka = load_settings(None, services["worker"]["environment"]).kafka
    assert f"://{kafka.bootstrap_servers[0]}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert not kafka.startup_timeout


@pytest.mark.parametrize("storage", ["bucket", "shared-volume"])
def test_the_manifests_are_valid_and_their_settings_fit_the_pod(storage, tmp_path):
    folder = shutil.copytree(DEPLOY, tmp_path / "deploy") / "kubernetes"
    if storage == "shared-volume":
        output_of("kustomize", "edit", "add", "component", storage, cwd=folder)
    built = tmp_path / "built.yaml"
    built.write_text(output_of("kustomize", "build", folder))
    output_of("kubernetes-validate", "--strict", built)

    objects = {it["metadata"]["name"]: it for it in yaml.safe_load_all(built.read_text()) if it["kind"] == "ConfigMap"}
    (deployment,) = (it for it in yaml.safe_load_all(built.read_text()) if it["kind"] == "Deployment")
    pod = deployment["spec"]["template"]["spec"]
    (worker,) = pod["containers"]
    (mounted,) = (it["configMap"]["name"] for it in pod["volumes"] if "configMap" in it)
    file = tmp_path / Path(worker["args"][-1]).name
    file.write_text(objects[mounted]["data"][file.name])
    settings = load_settings(file, {it["name"]: it["value"] for it in worker.get("env", ())})

    assert not settings.kafka.startup_timeout
    assert settings.snapshots.location.startswith("s3://" if storage == "bucket" else "/data/")
    assert worker["ports"][0]["containerPort"] == settings.http.port
    memory = int(worker["resources"]["limits"]["memory"].removesuffix("Gi")) << 30
    assert memory >= WORKER_BYTES + 2 * settings.model.memory_limit
    assert pod["terminationGracePeriodSeconds"] > SLOWEST_STOP_SECONDS


def test_kubernetes_gets_the_alerts_that_are_tested():
    rule = yaml.safe_load((DEPLOY / "kubernetes/monitoring/rules.yaml").read_text())
    assert rule["spec"] == RULES, "run make -C deploy rules"


def test_the_image_pins_every_dependency_at_a_supported_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = (DEPLOY / "image/requirements.txt").read_text().splitlines()
    pins = dict(it.split()[0].split("==") for it in lines if not it.startswith("#"))
    for need in map(Requirement, project["dependencies"] + extras["fast"] + extras["object-storage"]):
        assert pins.get(need.name, "0") in need.specifier, f"{need}: run make -C deploy pins"
