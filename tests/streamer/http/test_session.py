import pytest

from herdless.http import session as module
from herdless.http.session import Session
from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import WorkerSettings
from herdless.settings.worker import Settings
from herdless.tables import view
from herdless.tables.reader import TableReader


@pytest.fixture
def entries_read(monkeypatch):
    """The keys of the directory entries that this process reads from Redis."""
    read, directory = [], TableReader.directory
    monkeypatch.setattr(TableReader, "directory", lambda self, keys: read.extend(keys) or directory(self, keys))
    return read


@pytest.fixture
def session(live, entries_read, monkeypatch):
    monkeypatch.setattr(module, "PAGE", 50)
    monkeypatch.setattr(module, "ATTENTION", 1e6)
    monkeypatch.setattr(view, "DIRECTORY_LIFE", 1e6)
    settings = Settings(live.connection, WorkerSettings(), ScoringSettings(), RecommendingSettings(), HttpSettings())
    return Session(settings)


def test_items_are_read_between_requests_so_that_a_list_need_not_wait_for_them(session, entries_read):
    items = session.recommender().model.items.keys
    for _ in range(-(-len(items) // module.PAGE)):
        session.prepare_recommender()
    assert len(items) > 500
    assert sorted(entries_read) == items.tolist()


def test_nothing_is_read_ahead_while_nobody_asks_for_lists(session, entries_read):
    session.prepare_recommender()
    assert not entries_read
