import pytest
from hypothesis import settings

from nbstream.worker.warm_up import warm_up
from tests.support.brokers import any_broker
from tests.support.replicas import FakeSite
from tests.support.seaweedfs import SeaweedFs
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the long tests, and the fault test in its long form")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("long"):
        config.hook.pytest_deselected(items=[it for it in items if it.get_closest_marker("long")])
        items[:] = [it for it in items if not it.get_closest_marker("long")]


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with --long, as in `make faults`")
    if not hasattr(config, "workerinput"):  # compile once, not in every process at the same time
        warm_up()


@pytest.fixture(scope="session")
def bootstrap(tmp_path_factory):
    with any_broker(tmp_path_factory.mktemp("kafka")) as address:
        yield address


@pytest.fixture(params=["librdkafka", "kafka-python"])
def client(request):
    return request.param


@pytest.fixture
def site(bootstrap, tmp_path, client):
    """Runs the test with each client."""
    with Site(bootstrap, tmp_path, kafka__client=client) as site:
        yield site


@pytest.fixture
def one_site(bootstrap, tmp_path):
    """For what does not depend on the client."""
    with Site(bootstrap, tmp_path) as site:
        yield site


@pytest.fixture
def fake_site(tmp_path):
    """For the life of a model, with no broker and no waiting."""
    return FakeSite(tmp_path)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with SeaweedFs(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server
