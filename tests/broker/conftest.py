import pytest

from tests.support.clients import connect


@pytest.fixture
def cluster(site, client):
    with connect(site, client) as cluster:
        yield cluster
