import pytest

from herdless.kafka.topics import Topics
from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import WorkerSettings
from herdless.settings.worker import Settings
from herdless.worker.context import Context
from herdless.worker.startup import open_tables


@pytest.fixture
def context(site):
    """That of a worker on four empty shards, for a test that drives its parts itself."""
    worker = WorkerSettings(shards=4)
    settings = Settings(site.connection, worker, ScoringSettings(), RecommendingSettings(), HttpSettings())
    with Topics(site.connection) as topics:
        yield Context(settings, open_tables(settings, topics), topics)
