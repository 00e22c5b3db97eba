import pytest

from tests.support.secure_servers import secure_kafka
from tests.support.site import LiveSite


@pytest.fixture(scope="session")
def secure(tmp_path_factory):
    """The server, and the settings that log in to it."""
    with secure_kafka(tmp_path_factory.mktemp("secure")) as server_and_fields:
        yield server_and_fields


@pytest.fixture
def broker(secure):
    return secure[0]


@pytest.fixture
def site(tmp_path, secure, redis_server):
    """An empty deployment whose Kafka user has the documented ACLs and no others."""
    server, fields = secure
    with LiveSite(tmp_path, redis=redis_server.url, **fields) as live:
        server.grant(live.connection.prefix)
        yield live
