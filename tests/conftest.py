import os
import tomllib
from types import SimpleNamespace

import pytest
from aiokafka.consumer import fetcher

from tests.support.servers import running_kafka, running_redis


def pytest_configure(config):
    """The suites that pyproject.toml declares as markers run only when `-m` asks for them."""
    project = tomllib.loads(config.inipath.read_text("utf-8"))
    suites = [marker.partition(":")[0] for marker in project["tool"]["pytest"]["ini_options"]["markers"]]
    config.option.markexpr = config.option.markexpr or f"not ({' or '.join(suites)})"


STOCK_READER = {name: getattr(fetcher, name) for name in ("MemoryRecords", "PartitionRecords", "FetchResult")}


@pytest.fixture(autouse=True)
def stock_aiokafka():
    """A rebuild installs its own reader of records for the whole process, which the next test must not inherit."""
    yield
    for name, stock in STOCK_READER.items():
        setattr(fetcher, name, stock)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Shared by all tests, so use a prefix of your own. A test that stops a server starts its own.

    TEST_KAFKA and TEST_REDIS name servers that are already running, which spares each run their start.
    """
    if address := os.environ.get("TEST_KAFKA"):
        yield SimpleNamespace(address=address)
        return
    with running_kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """Shared in the same way."""
    if url := os.environ.get("TEST_REDIS"):
        yield SimpleNamespace(url=url)
        return
    with running_redis(tmp_path_factory.mktemp("redis")) as server:
        yield server
