"""Real servers for tests, on free loopback ports. Each helper is a context manager that yields a started server."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from herdless.cli.options import variable
from herdless.settings.stack import DownloadSettings
from herdless.stack.cache import FetchError
from herdless.stack.kafka import KafkaServer
from herdless.stack.ports import free_port
from herdless.stack.redis import RedisServer

# Read once, before any test changes the environment.
DOWNLOADS = DownloadSettings(
    **{
        name: kind(os.environ[variable(name)])
        for name, kind in [("cache_dir", Path), ("maven_repository", str), ("conda_channel", str)]
        if variable(name) in os.environ
    }
)


def unavailable(reason):
    """Skip the test, which pytest's summary lists with the reason. In CI, fail it."""
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(f"NOT TESTED: {reason}")


def wait_until(condition, what, seconds=120, pause=0.05):
    """The first true value of `condition()`. The deadline only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(pause)
    return value


@contextmanager
def running(kind, folder, port, *arguments):
    try:
        server = kind(Path(folder), port, DOWNLOADS, *arguments)
    except FetchError as error:
        unavailable(str(error))
    try:
        yield server.start()
    finally:
        server.kill()


def running_kafka(folder, properties=None, format_arguments=()):
    return running(KafkaServer, folder, free_port(), properties or {}, format_arguments)


def running_redis(folder, options=None):
    return running(RedisServer, folder, free_port(), options or {})
