"""The main job, against real Kafka and Redis."""

import json
import random
import signal
import time

import pytest

from herdless.events.texts import keys_of
from tests.streamer.worker.checks import assert_outputs_match, assert_versions_never_fall, stored_bytes
from tests.support.reference import Reference, messy_events
from tests.support.servers import wait_until
from tests.support.site import LiveSite


@pytest.mark.service
def test_a_killed_worker_loses_nothing_and_refits_after_its_restart(site):
    events = messy_events(random.Random(0), 40_000, users=3000, items=300)
    worker = site.start_worker("--shards", 3)
    site.produce("ratings", [*events["ratings"][:5000], b"\xffnot json"])
    first = site.settle()["models"][0]["model_version"]

    tables = site.tables()
    stored = tables.states().events
    worker.process.send_signal(signal.SIGSTOP)
    for kind, batch in events.items():
        site.produce(kind, batch)
    worker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: tables.states().events > stored, "the worker to be in mid-stream")
    worker.end(signal.SIGKILL)
    site.start_worker()
    status = site.settle()

    assert_outputs_match(site, Reference(**events))
    assert (status["lag"], status["internal_lag"], status["unpublished_recommendations"]) == (0, 0, 0)
    assert min(model["model_version"] for model in site.latest("models").values()) > first
    assert max(score["model_version"] for score in site.latest("scores").values()) > first
    for topic in "scores", "recommendations", "models":
        assert_versions_never_fall(site, topic)
    letter = site.records("dead-letters")[0]
    assert letter.value == b"\xffnot json"
    assert dict(letter.headers).keys() == {"topic", "partition", "offset", "reason", "timestamp"}
    assert "unreadable" in json.loads(site.run("watch", "dead-letters", "--exit").stdout.splitlines()[0])["reason"]


def test_an_erased_user_leaves_only_a_marker_and_stays_erased(site):
    site.start_worker("--shards", 2)
    others = [{"user_id": f"u{n}", "item_id": "shared", "rating": 5, "timestamp": 1e9} for n in range(50)]
    theirs = [
        {"user_id": "jo@example.org", "item_id": item, "rating": 1, "timestamp": 1e9} for item in ("shared", "own")
    ]
    site.produce("ratings", others + theirs)
    site.produce("choices", [{"user_id": "jo@example.org", "item_id": "chosen", "timestamp": 1e9}])
    site.settle()
    assert b"jo@example.org" in stored_bytes(site)

    def assert_erased():
        site.settle()
        assert_outputs_match(site, Reference(others))
        assert b"jo@example.org" not in stored_bytes(site)
        assert stored_bytes(site).count(keys_of(["jo@example.org"]).tobytes()) == 1

    site.produce("erasures", [{"user_id": "jo@example.org"}])
    assert_erased()
    site.produce("ratings", theirs)
    assert_erased()

    site.produce("ratings", [theirs[1] | {"timestamp": time.time() + 60}])
    site.settle()
    assert site.latest("scores")["own"]["count"] == 1


@pytest.mark.service
def test_a_wrong_scale_stops_the_worker_which_then_starts_with_the_right_one(site):
    worker = site.start_worker("--shards", 2)
    ratings = [{"user_id": f"u{n}", "item_id": "i", "rating": 3, "timestamp": 1e9} for n in range(100)]
    site.produce("ratings", ratings)
    site.settle()
    ratings += [{"user_id": f"v{n}", "item_id": "i", "rating": n % 11, "timestamp": 1e9} for n in range(200)]
    site.produce("ratings", ratings[100:])
    assert worker.process.wait(120) == 2
    assert "--scale 0:10" in worker.output

    site.start_worker("--scale", "0:10", "--shards", 2)
    site.settle()
    assert site.latest("scores")["i"]["histogram"] == Reference(ratings).histograms(range(11))["i"]
    refused = site.start_worker(wait=False)
    assert refused.process.wait(120) == 2
    assert "start with --scale 0:10" in refused.output


@pytest.mark.service
def test_own_names_a_surplus_category_and_bursts(tmp_path, kafka, redis_server):
    names = {"topics": (("ratings", f"reviews-{tmp_path.name}"),), "fields": (("rating", "stars"),)}
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url, **names) as site:
        site.start_worker("--shards", 1, "--max-categories", 1)
        now = time.time()
        usual = [
            {
                "user_id": f"u{n}",
                "item_id": "kettle",
                "stars": 4 + n % 2,
                "category": "home",
                "timestamp": now - n * 86_400,
            }
            for n in range(1, 80)
        ]
        burst = [{"user_id": f"b{n}", "item_id": "kettle", "stars": 1, "timestamp": now - 60 * n} for n in range(20)]
        site.produce("ratings", usual)
        site.settle()
        site.produce("ratings", [*burst, usual[0] | {"user_id": "late", "category": "home|garden"}])
        assert site.settle()["dead_letters"] == 0
        (alert,) = site.latest("alerts").values()
        assert (alert["item_id"], alert["histogram"], alert["historical"]) == ("kettle", [20, 0, 0, 0, 0], False)
        assert alert["score_with"] + 0.5 < alert["score_without"]
        assert site.latest("scores")["kettle"]["count"] == 100

        site.produce("ratings", [event | {"deleted": True} for event in burst])
        site.settle()
        assert site.latest("alerts") == {}


@pytest.mark.service
def test_an_operator_refits_pins_and_goes_back(site):
    site.start_worker("--shards", 1)
    assert "no model has been fitted" in site.run("refit", "--pin", "books", status=2).stderr
    site.produce("ratings", messy_events(random.Random(1), 2000)["ratings"])

    def versions():
        return {category: model["model_version"] for category, model in site.latest("models").items()}

    site.settle()
    first = versions()
    site.run("refit", "--pin", "books")
    site.run("refit")
    second = versions()
    assert second["books"] == first["books"]
    assert second["toys"] > first["toys"]
    assert "pinned" in site.run("refit", "--revert", "toys").stdout
    assert versions()["toys"] == first["toys"]
    site.run("refit", "--unpin", "books")
    assert versions()["books"] > second["toys"]
    assert versions()["toys"] == first["toys"]


@pytest.mark.service
def test_files_without_times_amend_what_the_service_holds(site):
    site.start_worker("--shards", 1)
    ratings = [{"user_id": f"u{n}", "item_id": "i", "rating": 4, "timestamp": 10**9 + n} for n in range(30)]
    site.produce("ratings", ratings)
    site.produce("catalog", [{"item_id": "i", "title": "A kettle", "timestamp": 10**9}])
    site.settle()
    (site.folder / "withdrawn.csv").write_text("user_id,item_id,deleted\nu29,i,true\n")
    (site.folder / "catalog.csv").write_text("item_id,title\ni,The kettle\n")
    site.run("send", "withdrawn.csv", "--catalog", "catalog.csv")
    site.settle()
    score = site.latest("scores")["i"]
    assert (score["count"], score["title"], score["as_of"]) == (29, "The kettle", "2001-09-09T01:47:08.000000Z")
