"""Batches and caches change no answer: each request sees what is stored when it is made."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from herdless.events.texts import keys_of
from herdless.http import score_cache
from herdless.http.batches import Batches
from herdless.http.session import Session
from herdless.tables.reader import TableReader
from tests.streamer.http.serving import Client, serving
from tests.streamer.http.test_monitoring import samples
from tests.support.servers import wait_until
from tests.support.site import LiveSite

ITEMS = [f"item{number}" for number in range(8)]


@pytest.fixture(scope="module")
def changing(tmp_path_factory, kafka, redis_server):
    """A worker with two HTTP processes. Each user has rated two of the items."""
    ratings = [
        {"user_id": f"user{user}", "item_id": ITEMS[(user + step) % 8], "rating": 4 + step}
        for user in range(24)
        for step in (0, 1)
    ]
    with LiveSite(tmp_path_factory.mktemp("changing"), kafka=kafka.address, redis=redis_server.url) as site:
        site.api = Client(site.start_worker("--shards", 2, "--http-processes", 2).url)
        site.produce("ratings", ratings)
        site.settle()
        yield site


@pytest.fixture
def server(changing):
    """One process, whose caches every request meets."""
    with serving(changing.connection) as api:
        yield api.wait_until_ready()


def facts_of(site, user):
    return len(site.tables().users(keys_of([user])).activity().item)


def listed(answer):
    return [item["item_id"] for item in answer["items"]]


def timeless(answer):
    return answer | {"version": 0}


def test_the_first_list_after_an_event_or_an_erasure_is_stored_shows_it(changing, server):
    path = "/v1/users/user0/recommendations"
    best = listed(server.get(path))[0]
    changing.produce("ratings", [{"user_id": "user0", "item_id": best, "rating": 4}])
    wait_until(lambda: facts_of(changing, "user0") == 3, "the rating")
    assert best not in listed(server.get(path))
    assert server.get("/v1/users/user0/statistics")["ratings"] == 3

    changing.produce("erasures", [{"user_id": "user0"}])
    wait_until(lambda: facts_of(changing, "user0") == 0, "the erasure")
    erased = server.get(path)
    assert not erased["known"]
    assert {item["reason"] for item in erased["items"]} <= {"popular", "explore", "new"}
    assert server.ask("/v1/users/user0/statistics").status == 404


def test_the_first_score_after_a_change_is_stored_shows_it(changing, server):
    def stored():
        return changing.tables().rated(keys_of(["lamp"]))

    assert server.ask("/v1/items/lamp/score").status == 404
    changing.produce("catalog", [{"item_id": "lamp", "title": "Lamp"}])
    for kind, event, histogram in [
        ("ratings", {"user_id": "ann", "item_id": "lamp", "rating": 2}, [0, 1, 0, 0, 0]),
        ("ratings", {"user_id": "ann", "item_id": "lamp", "rating": 5}, [0, 0, 0, 0, 1]),
        ("erasures", {"user_id": "ann"}, [0] * 5),
    ]:
        changing.produce(kind, [event])
        wait_until(lambda wanted=histogram: stored().histogram.tolist() == [wanted], "the event")
        assert server.get("/v1/items/lamp/score")["histogram"] == histogram
    changing.produce("catalog", [{"item_id": "lamp", "deleted": True}])
    wait_until(lambda: stored().about.deleted.all(), "the deletion")
    assert server.ask("/v1/items/lamp/score").status == 404


def test_a_score_is_computed_once_for_each_set_of_models(live, api, monkeypatch):
    computed, score_items = [], score_cache.score_items
    monkeypatch.setattr(score_cache, "score_items", lambda *given: computed.append(given) or score_items(*given))
    with serving(live.connection) as server:
        first = server.wait_until_ready().get("/v1/items/kettle/score", user_id="ann", blind_share=1)
        second = server.get("/v1/items/kettle/score")
    assert first.pop("blind") and second["version"] > first["version"]
    assert (timeless(first), len(computed)) == (timeless(second), 1)


def test_a_refit_reaches_a_cached_score(changing, server):
    before = server.get("/v1/items/item4/score")["model_version"]
    changing.tables().fits.request()
    wait_until(lambda: server.get("/v1/items/item4/score")["model_version"] > before, "the new model")


def test_requests_that_share_a_batch_get_the_answers_that_they_would_get_alone(live, api, monkeypatch):
    users = ["ann", "bob", "ann", "nobody", "fan3", *api.get("/v1/example-users")["user_ids"]]
    terms = ["", "?count=3", "?candidates=kettle&candidates=whisk&candidates=nothing"]
    paths = [f"/v1/users/{user}/recommendations{query}" for user in users for query in terms]
    paths += [f"/v1/items/{item}/score" for item in ("whisk", "nothing", "kettle", "unrated", "whisk", "gone")]
    paths += [f"/v1/items/{item}/similar" for item in ("whisk", "nothing", "kettle", "unrated", "bombed")]
    paths += [f"/v1/recommendations{seen}" for seen in ("", "?items=whisk", "?items=bombed&items=kettle")]
    paths += ["/v1/items/whisk/score?user_id=ann&blind_share=1"]
    asked, everyone_waits, sizes = [], Event(), []
    ask, attend, read_users = Batches.ask, Session.attend, TableReader.users

    def counted(self, *question):
        asked.append(question)
        if len(asked) == len(paths):
            everyone_waits.set()
        return ask(self, *question)

    def held_up(self):
        assert everyone_waits.wait(60)
        attend(self)

    monkeypatch.setattr(Batches, "ask", counted)
    monkeypatch.setattr(Session, "attend", held_up)
    monkeypatch.setattr(TableReader, "users", lambda self, keys: sizes.append(len(keys)) or read_users(self, keys))
    with serving(live.connection) as server, ThreadPoolExecutor(len(paths)) as pool:
        server.wait_until_ready()
        together = list(pool.map(lambda path: timeless(server.ask(path).json), paths))
        assert len(sizes) <= len(terms) + 1
        assert together == [timeless(server.ask(path).json) for path in paths]


def test_metrics_count_the_requests_of_every_process(changing):
    for _ in range(40):
        changing.api.ask("/openapi.json")
    counts = {samples(changing.api)["herdless_http_request_seconds_count", "/openapi.json", "200"] for _ in range(10)}
    assert counts == {40}
