import secrets

import pytest

from herdless.settings.service import ConnectionSettings
from tests.support.site import LiveSite


@pytest.fixture
def site(tmp_path, kafka, redis_server):
    """An empty deployment on the shared servers, with no worker yet."""
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url) as live:
        yield live


@pytest.fixture
def vacant(redis_server):
    """The connection to a prefix with no tables."""
    return ConnectionSettings(redis=redis_server.url, prefix=f"test-{secrets.token_hex(4)}")
