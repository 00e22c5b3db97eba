import pytest

from herdless.streamer.service.context import Context
from herdless.streamer.service.startup import open_tables
from herdless.streamer.service.topics import Topics
from herdless.streamer.settings.http import HttpSettings
from herdless.streamer.settings.recommending import RecommendingSettings
from herdless.streamer.settings.scoring import ScoringSettings
from herdless.streamer.settings.service import WorkerSettings
from herdless.streamer.settings.worker import Settings


@pytest.fixture
def context(site):
    """That of a worker on four empty shards, for a test that drives its parts itself."""
    worker = WorkerSettings(shards=4)
    settings = Settings(site.connection, worker, ScoringSettings(), RecommendingSettings(), HttpSettings())
    with Topics(site.connection) as topics:
        yield Context(settings, open_tables(settings, topics), topics)
