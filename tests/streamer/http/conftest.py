import secrets

import pytest

from herdless.settings.service import ConnectionSettings
from tests.streamer.http import shop
from tests.streamer.http.serving import Client
from tests.support.servers import wait_until
from tests.support.site import LiveSite


@pytest.fixture(scope="session")
def live(tmp_path_factory, kafka, redis_server):
    """One settled worker for all these tests, none of which sends it more."""
    with LiveSite(tmp_path_factory.mktemp("shop"), kafka=kafka.address, redis=redis_server.url) as site:
        site.worker = site.start_worker("--shards", 2)
        site.run("simulate", "ratings", "--out", "herded.csv", "--items", 600, "--categories", 2, "--strength", 0.7)
        site.run("send", "herded.csv")
        for kind, events in ("catalog", shop.CATALOG), ("ratings", shop.RATINGS), ("choices", shop.CHOICES):
            site.produce(kind, events)
        site.settle()
        yield site


@pytest.fixture(scope="session")
def api(live):
    """The server's models trail the tables a little, so this waits for the last refit to reach it."""
    client, version = Client(live.worker.url), live.tables().fits.latest().version
    wait_until(lambda: {model["version"] for model in client.get("/v1/models")["models"]} == {version}, "the models")
    return client


@pytest.fixture(scope="session")
def scores(live):
    return live.latest("scores")


@pytest.fixture
def vacant(redis_server):
    """The connection to a prefix with no tables."""
    return ConnectionSettings(redis=redis_server.url, prefix=f"test-{secrets.token_hex(4)}")
