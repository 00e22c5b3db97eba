import confluent_kafka

from herdless.streamer.service.topics import Topics
from herdless.streamer.service.waiting import Waiter


def test_a_site_is_not_settled_until_subscribers_can_read_its_scores(site):
    site.start_worker("--shards", 1)
    scores = site.connection.topic("scores")
    # Subscribers are held at this record, as they are at one whose commit has not yet reached its partition.
    producer = confluent_kafka.Producer({"bootstrap.servers": site.connection.kafka, "transactional.id": scores})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(scores, None, "gone")
    assert not producer.flush(60)
    unfinished = [producer]
    site.produce("ratings", [{"user_id": "ann", "item_id": "lamp", "rating": 4}])

    def finish(what):
        if "transactions" in what and unfinished:
            unfinished.pop().commit_transaction(60)

    with Topics(site.connection) as topics:
        Waiter(site.tables(), finish).until_settled(topics)
    assert '"item_id":"lamp"' in site.run("watch", "scores", "--exit").stdout
