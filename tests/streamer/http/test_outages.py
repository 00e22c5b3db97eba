"""The server without tables, without Redis, and with more to do than it has room for."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from itertools import cycle, islice

from herdless.http import scans
from herdless.http.api import ROUTES
from herdless.settings.scale import Scale
from herdless.tables import connection
from herdless.tables.reader import TableReader
from tests.chaos.rig import frozen
from tests.streamer.http.serving import new_tables, serving
from tests.support.servers import running_redis, wait_until


def test_it_waits_for_tables_and_follows_a_rebuild(vacant):
    with serving(vacant) as api:
        wait_until(lambda: "no tables" in api.ask("/v1/top").json["message"], "the reason")
        assert api.ask("/health/ready").status == 503
        new_tables(vacant)
        api.wait_until_ready().items("/v1/top")
        assert api.get("/v1/top") == {"items": [], "min_ratings": 1, "complete": True}
        assert api.get("/v1/users/ann/recommendations")["items"] == []
        new_tables(vacant, Scale(0, 1))
        wait_until(lambda: api.ask("/v1/status").json.get("levels") == [0, 1], "the new tables")


def test_health_and_metrics_answer_while_redis_does_not(tmp_path, vacant, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", 1)
    with running_redis(tmp_path) as redis, serving(own := replace(vacant, redis=redis.url)) as api:
        new_tables(own)
        api.wait_until_ready()
        with frozen(redis.pid):
            assert api.ask("/v1/items/kettle/score").json["error"] == "unavailable"
        api.wait_until_ready()
        redis.kill()
        required = {"/v1/search": {"q": "x"}, "/v1/scores": {"ids": "x"}}
        for route in (route for route in ROUTES if not route.writes):
            reply = api.ask(route.path.replace("{id}", "x"), **required.get(route.path, {}))
            assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
            assert "Redis" in reply.json["message"]
        assert (api.ask("/health/live").status, api.ask("/health/ready").status) == (200, 503)
        assert "herdless_ready 0.0" in api.ask("/metrics").text


def test_costly_requests_are_bounded_and_hold_up_no_score(live, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(TableReader, "alerts", lambda *_: release.wait(60) and [])
    with serving(live.connection) as api, ThreadPoolExecutor(20) as pool:
        api.wait_until_ready()
        asked = [pool.submit(api.ask, "/v1/alerts") for _ in range(20)]
        try:
            assert [done.result().status for done in islice(as_completed(asked), 4)] == [429] * 4
            assert api.get("/v1/items/kettle/score")["count"] == 4
        finally:
            release.set()
        assert [done.result().status for done in asked].count(200) == 16


def test_a_long_pass_gives_the_best_so_far_and_few_run_at_once(live, monkeypatch):
    pages, release = list(live.tables().scan_directory()), threading.Event()

    def endless(_):
        while not release.is_set():
            yield pages[0]
        yield from pages

    monkeypatch.setattr(TableReader, "scan_directory", endless)
    monkeypatch.setattr(scans, "WAIT", 0.01)
    monkeypatch.setattr(scans, "PATIENCE", math.inf)
    with serving(live.connection) as api:
        api.wait_until_ready()
        so_far = wait_until(lambda: (found := api.get("/v1/top", count=100))["items"] and found, "a first page")
        assert not so_far["complete"]
        assert len({item["item_id"] for item in so_far["items"]}) == 100
        assert [api.ask("/v1/search", q=word).status for word in "abcdefgh"] == [200] * 7 + [429]
        release.set()
        assert api.items("/v1/top", by="count")[0]["count"] == max(page.count.max() for page in pages)


def test_a_recent_pass_stands_in_so_that_nobody_waits_for_the_next(live, monkeypatch):
    pages, begun = list(live.tables().scan_directory()), threading.Event()

    def endless(_):
        begun.set()
        yield from cycle(pages)

    monkeypatch.setattr(scans, "WAIT", 3600)
    monkeypatch.setattr(scans, "REUSE", 0)
    monkeypatch.setattr(scans, "OVERLAP", math.inf)
    with serving(live.connection) as api:
        first = api.wait_until_ready().get("/v1/top")
        monkeypatch.setattr(TableReader, "scan_directory", endless)
        assert api.get("/v1/top") == first
        assert begun.wait(60)
