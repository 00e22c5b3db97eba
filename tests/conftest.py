import pytest

from tests.support.servers import running_kafka, running_redis


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Shared by all tests, so use a prefix of your own. A test that stops a server starts its own."""
    with running_kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """Shared in the same way."""
    with running_redis(tmp_path_factory.mktemp("redis")) as server:
        yield server
