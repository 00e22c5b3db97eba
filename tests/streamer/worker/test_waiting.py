import pytest

from herdless.admin.waiting import Waiter
from herdless.kafka.topics import Topics

pytestmark = pytest.mark.service

RATING = {"user_id": "ann", "item_id": "lamp", "rating": 4}


def settle_ending(site, end):
    """A transaction gets its `end` only once the wait names it."""
    unfinished = [end]

    def finish(what):
        if "transactions" in what and unfinished:
            unfinished.pop()(60)

    with Topics(site.connection) as topics:
        Waiter(site.tables(), finish).until_settled(topics)


def test_a_site_is_not_settled_until_subscribers_can_read_its_scores(site):
    site.start_worker("--shards", 1)
    producer = site.hold_back("scores")
    site.produce("ratings", [RATING])
    settle_ending(site, producer.commit_transaction)
    assert '"item_id":"lamp"' in site.run("watch", "scores", "--exit").stdout


def test_a_site_is_not_settled_while_a_transaction_hides_acknowledged_events(site):
    site.start_worker("--shards", 1)
    producer = site.hold_back("ratings")
    site.produce("ratings", [RATING])
    settle_ending(site, producer.abort_transaction)
    assert site.latest("scores").keys() == {"lamp"}
