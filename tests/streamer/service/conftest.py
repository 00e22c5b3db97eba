import pytest

from herdless.service.context import Context
from herdless.service.startup import open_tables
from herdless.service.topics import Topics
from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import WorkerSettings
from herdless.settings.worker import Settings


@pytest.fixture
def context(site):
    """That of a worker on four empty shards, for a test that drives its parts itself."""
    worker = WorkerSettings(shards=4)
    settings = Settings(site.connection, worker, ScoringSettings(), RecommendingSettings(), HttpSettings())
    with Topics(site.connection) as topics:
        yield Context(settings, open_tables(settings, topics), topics)
