"""Dead letters, mended and replayed."""

import json
import time
from contextlib import closing

import pytest

from herdless.kafka import clients
from herdless.sources.dead_letters import DeadLetter
from tests.support.site import LiveSite

DAY_MS = 86_400_000


@pytest.mark.parametrize("value", [None, b"", b'{"a": "\xc3\xa9"}', b"\0\0\0\0\1\2", b"\xff\\xff"])
def test_a_letter_survives_being_printed(value):
    letter = DeadLetter("t", 1, 2, "why", 3, 4, None, value, value)
    assert DeadLetter.from_line(letter.as_line()) == letter
    mended = json.loads(letter.as_line()) | {"value": {"rating": 4}}
    assert DeadLetter.from_line(json.dumps(mended).encode()).value == b'{"rating":4}'


def test_a_replay_undoes_no_later_edit_or_erasure(tmp_path, kafka, redis_server):
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url) as site:
        table, start = f"table-{site.connection.prefix}", round(time.time() * 1000) - 90 * DAY_MS
        source = {"topic": table, "kind": "ratings", "envelope": "debezium"}
        site.start_worker("--shards", 1, "--sources", json.dumps([source]))
        ratings, erasures = site.connection.topic("ratings"), site.connection.topic("erasures")
        records = [
            (ratings, None, {"user_id": user, "item_id": "mug", "rating": "five"}) for user in ("ann", "bob", "cy")
        ]
        records += [
            (ratings, None, {"user_id": "ann", "item_id": "mug", "rating": 1}),
            (erasures, None, {"user_id": "bob"}),
        ]
        for key, rating in (b"1", 3), (b"1", "five"), (b"2", "five"), (b"2", 2):
            row = {"user_id": key.decode(), "item_id": "cup", "rating": rating, "timestamp": "2024-03-14"}
            records.append((table, key, row))
        with closing(clients.producer(site.connection)) as producer:
            for number, (topic, key, event) in enumerate(records):
                producer.send(topic, json.dumps(event).encode(), key, timestamp_ms=start + 10 * number)
            producer.flush()
        assert site.settle()["dead_letters"] == 5
        lines = site.run("watch", "dead-letters", "--exit").stdout
        assert {int(json.loads(line)["timestamp"]) - start for line in lines.splitlines()} == {0, 10, 20, 60, 70}
        assert "5 refused again" in site.run("replay", status=1).stdout

        (tmp_path / "mended.jsonl").write_text(lines.replace("five", "5"))
        assert "5 accepted" in site.run("replay", "mended.jsonl").stdout
        site.settle()
        histograms = {item: score["histogram"] for item, score in site.latest("scores").items()}
        assert histograms == {"mug": [1, 0, 0, 0, 1], "cup": [0, 1, 0, 0, 1]}
        assert sum(b"bob" in record.value for record in site.records("ratings")) == 1
        assert len(site.records(table)) == 4
