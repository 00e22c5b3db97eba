import pytest

from tests.streamer.http import shop
from tests.streamer.http.serving import Client
from tests.support.servers import wait_until


@pytest.fixture(scope="session")
def live(tmp_path_factory, kafka, redis_server):
    """One settled worker for all these tests, none of which sends it more."""
    with shop.opened(tmp_path_factory.mktemp("shop"), kafka, redis_server) as site:
        yield site


@pytest.fixture(scope="session")
def api(live):
    """The server's models trail the tables a little, so this waits for the last refit to reach it."""
    client, version = Client(live.worker.url), live.tables().fits.latest().record_version
    wait_until(lambda: {model["version"] for model in client.get("/v1/models")["models"]} == {version}, "the models")
    return client


@pytest.fixture(scope="session")
def scores(live):
    return live.latest("scores")
