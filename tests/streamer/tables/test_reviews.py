import numpy as np

from herdless.engine.facts.reviews import Places
from herdless.settings.scale import Scale
from herdless.tables import reviews
from herdless.tables.connection import connect
from herdless.tables.control import Control
from herdless.tables.deployment import Deployment


def at_item(item, count):
    keys, ones = np.arange(1, count + 1, dtype=np.uint64), np.ones(count, np.int64)
    return Places(keys, keys, np.full(count, item, np.uint64), item * ones, ones, ones < 0)


def test_places_that_another_worker_adds_meanwhile_are_kept(site, monkeypatch):
    table = reviews.Reviews(Control(connect(site.connection), Deployment.new(site.connection.prefix, Scale(), 1)))
    ask = reviews.wire.ask

    def overtaken(*arguments):
        answer = ask(*arguments)
        monkeypatch.undo()
        table.add(at_item(1, 1500))
        return answer

    monkeypatch.setattr(reviews.wire, "ask", overtaken)
    table.add(at_item(2, 2500))
    assert np.bincount(Places.concatenate(list(table.scan())).item.astype(int)).tolist() == [0, 1500, 2500]
