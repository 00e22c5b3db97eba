"""An erasure erases, whatever the clocks say and wherever the user's list lies."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

from confluent_kafka import murmur2

from herdless.kafka import clients
from herdless.rebuild.procedure import Request, rebuild


def test_an_erasure_covers_ratings_stamped_ahead_and_lists_on_partitions_from_before_a_change(site):
    site.start_worker("--shards", 2)
    tokyo = (datetime.now(UTC) + timedelta(hours=9)).strftime("%Y-%m-%dT%H:%M:%S")
    stamps = [time.time() + 120, tokyo]
    ahead = [{"user_id": f"u{n}", "item_id": "lamp", "rating": 1, "timestamp": stamps[n % 2]} for n in range(60)]
    site.produce("ratings", ahead)
    site.settle()
    with closing(clients.admin(site.connection)) as admin:
        admin.create_partitions({site.connection.topic(name): 5 for name in ("recommendations", "scores", "models")})
    site.produce("erasures", [{"user_id": f"u{n}"} for n in range(30)])
    site.produce("ratings", [{"user_id": f"u{n}", "item_id": "lamp", "rating": 5} for n in range(30, 40)])
    site.produce("ratings", [{"user_id": f"u{n}", "item_id": "lamp", "deleted": True} for n in range(40, 50)])
    site.settle()

    assert site.latest("scores")["lamp"]["histogram"] == [10, 0, 0, 0, 10]
    assert site.latest("recommendations").keys() == {f"u{n}" for n in [*range(30, 40), *range(50, 60)]}
    assert site.latest("models")
    for output in "recommendations", "scores", "models":
        assert all(record.partition == murmur2(record.key, 5) for record in site.records(output))
    # For a subscriber that was behind when the old records were deleted.
    assert {f"u{n}".encode() for n in range(30)} <= {r.key for r in site.records("recommendations") if not r.value}
    assert rebuild(site.connection, Request()).lost == []
