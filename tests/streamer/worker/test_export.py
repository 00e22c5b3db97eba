"""Every field that the tables keep comes out in an export, and goes back in."""

import json

from herdless.admin.export_folder import events_file, write_export
from herdless.admin.gaps import Coverage
from herdless.events.texts import keys_of
from herdless.rebuild.procedure import Request, rebuild
from herdless.settings.scale import Scale
from tests.support.site import LiveSite

EARLY, LATE = "2024-01-01T00:00:00.000000Z", "2024-02-01T00:00:00.000000Z"
ANN = {"user_id": "ann", "item_id": "lamp", "timestamp": EARLY}
LIST = "00000000000000ab"
KEPT = {
    "ratings": [
        ANN | {"rating": 4, "weight": 0.1, "blind": True},
        ANN | {"item_id": "desk", "rating": 1, "shown": 4.5},
    ],
    "choices": [ANN | {"kind": "Order Completed", "recommendation_id": LIST}],
    "impressions": [{"user_id": "bo", "recommendation_id": LIST, "items": ["only shown"], "timestamp": EARLY}],
    "catalog": [
        {"item_id": "lamp", "tags": ["region:de", "sale"], "timestamp": LATE},
        {"item_id": "desk", "deleted": True, "timestamp": LATE},
        {"item_id": "only named", "timestamp": EARLY},
    ],
    "verdicts": [{"item_id": "lamp", "start": EARLY, "end": LATE, "verdict": "fake", "timestamp": LATE}],
}
REVIEWS = [
    {"user_id": "cy", "item_id": "lamp", "rating": 5, "review_id": "moved", "revision": 1, "timestamp": EARLY},
    {"user_id": "cy", "item_id": "desk", "rating": 2, "review_id": "moved", "revision": 2, "timestamp": EARLY},
    {"user_id": "di", "item_id": "lamp", "rating": 3, "review_id": "deleted", "revision": 1, "timestamp": EARLY},
    {"review_id": "deleted", "revision": 2, "deleted": True, "timestamp": LATE},
    {"review_id": "deleted first", "revision": 2, "deleted": True, "timestamp": LATE},
    {"user_id": "cy", "item_id": "lamp", "rating": 5, "timestamp": EARLY},  # A copy from before there were ids.
    {"user_id": "fay", "item_id": "sofa", "rating": 5, "review_id": "tied", "timestamp": EARLY},
    {"user_id": "fay", "item_id": "bed", "rating": 5, "review_id": "tied", "timestamp": EARLY},
    {"user_id": "erased", "item_id": "lamp", "rating": 1, "review_id": "private", "timestamp": EARLY},
]
STALE = {"user_id": "ed", "item_id": "lamp", "rating": 1, "review_id": "deleted first", "revision": 1}


def exported(site, folder):
    tables = site.tables()
    kinds = write_export(tables, folder, Coverage.of(tables)).events
    lines = {kind: sorted(set(events_file(folder, kind).read_text().splitlines())) for kind in kinds}
    return {kind: list(map(json.loads, own)) for kind, own in lines.items()}


def test_an_export_holds_every_field_and_restores_the_same_tables(site, tmp_path, kafka, redis_server):
    rebuild(site.connection, Request(Scale(), 2))
    for kind, events in *KEPT.items(), ("ratings", REVIEWS), ("erasures", [{"user_id": "erased"}]):
        site.produce(kind, events)
    rebuild(site.connection, Request())
    first = exported(site, tmp_path / "first")
    assert not [event for kind, events in KEPT.items() for event in events if event not in first[kind]]
    erased = site.tables().users(keys_of(["erased"])).keys
    assert not any((places.user == erased).any() for places in site.tables().reviews.scan())

    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url) as other:
        rebuild(other.connection, Request(shards=3, export=tmp_path / "first"))
        assert exported(other, tmp_path / "second") == first
        other.produce("ratings", [REVIEWS[0], REVIEWS[2], STALE])
        rebuild(other.connection, Request())
        assert other.tables().logs(keys_of(["sofa", "bed"])).counts.sum() == 1
        histograms = other.tables().logs(keys_of(["lamp", "desk"])).histories(5).histograms()
    assert histograms.tolist() == [[0, 0, 0, 1, 0], [1, 1, 0, 0, 0]]
