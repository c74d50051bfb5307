"""The image, built and run by whichever engine serves Docker's API."""

import os
import platform
import uuid
from contextlib import contextmanager
from urllib.request import urlopen

import docker
import pytest
from testcontainers.core.container import DockerContainer

from tests.support.events import labelled, questions
from tests.support.needs import missing
from tests.support.processes import environment
from tests.support.waiting import free_port, wait_for

LOCKED_DOWN = {"read_only": True, "cap_drop": ["ALL"], "security_opt": ["no-new-privileges"], "network_mode": "host"}
WITHOUT_AVX2 = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}


@pytest.fixture
def engine():
    try:
        return docker.from_env(timeout=300)
    except docker.errors.DockerException:
        missing("this needs Docker, or podman's service as DOCKER_HOST")


@pytest.fixture
def image(engine, pytestconfig):
    base, tag = os.environ.get("NBSTREAM_TEST_BASE_IMAGE"), f"localhost/nbstream-test:{uuid.uuid4().hex[:8]}"
    options = {"buildargs": {"BASE_IMAGE": base} if base else {}, "network_mode": "host", "rm": True, "forcerm": True}
    try:
        engine.images.build(path=str(pytestconfig.rootpath), dockerfile="deploy/Dockerfile", tag=tag, **options)
    except docker.errors.BuildError as error:
        pytest.fail("".join(it.get("stream", "") for it in error.build_log) + error.msg)
    yield tag
    engine.images.remove(tag)


@pytest.fixture
def volume(engine):
    volume = engine.volumes.create(f"nbstream-test-{uuid.uuid4().hex[:8]}")
    yield volume.name
    volume.remove()


@contextmanager
def running(image, site, volume, **variables):
    """Yields a worker once it is live, and stops it as an orchestrator would."""
    settings = site.settings | {"http__host": "127.0.0.1", "http__port": free_port(), "snapshots__interval": "1h"}
    settings |= {"model__revisions": 100, "output__explain": 1}  # so that it needs every kernel
    del settings["snapshots__location"]
    ours = {name: value for name, value in environment(settings).items() if name.startswith("NBSTREAM_")}
    container = DockerContainer(image, env=ours | variables, volumes=[(volume, "/data", "rw")], **LOCKED_DOWN)
    with container.with_tmpfs_mount("/tmp"):
        worker = container.get_wrapped_container()
        try:
            health_check = worker.attrs["Config"]["Healthcheck"]["Test"][1:]
            wait_for(lambda: worker.exec_run(health_check).exit_code == 0, "the health check")
            yield worker
            worker.stop(timeout=30)
            assert worker.wait()["StatusCode"] == 0
        finally:
            print(worker.logs().decode())


def is_ready(worker):
    return worker.exec_run(["probe", "ready"]).exit_code == 0


def metrics_of(worker):
    port = dict(it.split("=", 1) for it in worker.attrs["Config"]["Env"])["NBSTREAM_HTTP__PORT"]
    with urlopen(f"http://127.0.0.1:{port}/metrics", timeout=10) as reply:
        return reply.read().decode()


def compiled_kernels(worker):
    return worker.exec_run(["find", "/tmp", "-name", "*.nbc", "-type", "f"]).output.split()


@pytest.mark.timeout(600)
def test_the_image_trains_scores_stops_cleanly_and_restarts_from_its_snapshot_on_another_cpu(image, volume, one_site):
    site = one_site.create()
    with running(image, site, volume, NBSTREAM_KAFKA__BOOTSTRAP_SERVERS=f"127.0.0.1:{free_port()}") as worker:
        assert not is_ready(worker)

    with running(image, site, volume) as worker:
        wait_for(lambda: is_ready(worker), "readiness without any labels")
        assert worker.exec_run(["stat", "--format=%u", "/proc/1"]).output == b"10001\n"
        assert b"Read-only file system" in worker.exec_run(["touch", "/opt/file"]).output
        site.send("train", labelled(100))
        site.send("score", questions(1))
        site.results(1)
        site.send("train", labelled(400, seed=2))  # too late for the first snapshot: only a clean stop saves these
        wait_for(lambda: "nbstream_model_events 500.0" in metrics_of(worker), "the labels to be learned")
        site.send("score", questions(99, first_id=1))
        assert site.results(100)[-1]["trained"] == 500
        assert compiled_kernels(worker) == []
    assert site.committed() == 100

    site.expire("train", before=500)
    with running(image, site, volume, **WITHOUT_AVX2) as worker:
        site.send("score", questions(1, first_id=1000))
        assert site.results(101)[-1]["trained"] == 500
        assert compiled_kernels(worker) or platform.machine() != "x86_64"
