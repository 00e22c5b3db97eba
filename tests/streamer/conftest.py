import pytest

from tests.support.site import LiveSite


@pytest.fixture
def site(tmp_path, kafka, redis_server):
    """An empty deployment on the shared servers, with no worker yet."""
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url) as live:
        yield live
