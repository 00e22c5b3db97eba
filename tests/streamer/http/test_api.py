"""The API's answers, against the topics and against sums done by hand."""

import json
import math
from itertools import accumulate
from pathlib import Path
from urllib.parse import quote

import pytest

from herdless.http.api import items
from herdless.pages.ranking import MERITS
from tests.streamer.http.serving import serving
from tests.streamer.http.shop import ODD_IDS, RATINGS
from tests.support.browser import HOSTILE


def ids(entries):
    return [entry["item_id"] for entry in entries]


def test_scores_are_those_of_the_topic(api, scores):
    for item in ["kettle", "bombed", *sorted(scores)[100:130]]:
        found = api.get(f"/v1/items/{item}/score")
        assert found["version"] >= scores[item]["version"]
        for field in scores[item].keys() - {"version", "model_version"}:
            assert found[field] == pytest.approx(scores[item][field], abs=0.02), field


@pytest.mark.parametrize("name", ODD_IDS)
def test_an_id_may_hold_any_character(api, name):
    assert api.get(f"/v1/items/{quote(name, safe='')}/score")["item_id"] == name
    assert api.get("/v1/items/-/history", id=name)["mean"] == [2]
    assert api.get(f"/v1/users/{quote(name, safe='')}/statistics")["user_id"] == name
    assert name in ids(api.items("/v1/search", q=name, count=100))


def test_a_slash_needs_no_encoding(api):
    assert api.get("/v1/items/a/score/score")["item_id"] == "a/score"


def test_history_is_the_running_mean(api):
    history = api.get("/v1/items/kettle/history")
    assert (history["ratings"], history["mean"]) == ([1, 2, 3, 4], [5, 4, 4.3333, 4.25])
    assert history["times"][1].startswith("2020-09-14T12:26:40")


def test_a_long_history_comes_from_the_summary(live, monkeypatch):
    monkeypatch.setattr(items, "LONGEST_LOG", 100)
    with serving(live.connection) as api:
        history = api.wait_until_ready().get("/v1/items/bombed/history")
    sums = list(accumulate(event["rating"] for event in RATINGS if event["item_id"] == "bombed"))
    assert history["ratings"] == [1, 2, 4, 8, 16, 32, 64, 128, 190]
    assert history["mean"] == pytest.approx([sums[count - 1] / count for count in history["ratings"]], abs=1e-3)


def test_forecast_and_what_if(api):
    plain = api.get("/v1/items/kettle/forecast", next=16)
    assert plain["mean_after"] == pytest.approx((17 + 16 * plain["next_mean"]) / 20, abs=1e-4)
    pushed = api.get("/v1/items/kettle/forecast", next=16, inject="6x1")
    assert pushed["mean_injected"] == pytest.approx(2.3)
    assert pushed["mean_after"] < pushed["without"]["mean_after"] == plain["mean_after"]


@pytest.mark.parametrize(
    ("by", "merit"),
    [
        ("score", lambda item: item["score"]),
        ("lower_bound", lambda item: item["score_low"]),
        ("overrated", lambda item: -item["herding_adjustment"]),
        ("underrated", lambda item: item["herding_adjustment"]),
        ("flattered", lambda item: item["raw_mean"] - item["score"]),
        ("count", lambda item: item["count"]),
    ],
)
def test_top_lists_agree_with_sorting_the_topic(api, scores, by, merit):
    wanted = [item for item in scores.values() if item["category"] == "c1" and item["count"] >= 30]
    wanted = [item for item in wanted if merit(item) > 0]
    found = api.items("/v1/top", by=by, count=25, category="c1", min_ratings=30)
    assert list(map(merit, found)) == pytest.approx(sorted(map(merit, wanted), reverse=True)[:25], abs=0.01)
    assert set(ids(found)) <= set(ids(wanted))


@pytest.mark.parametrize("by", ["overrated", "underrated", "flattered"])
def test_lists_of_corrections_leave_out_thinly_rated_items_unless_asked(api, by):
    usual, rated = api.items("/v1/top", by=by, count=100), api.items("/v1/top", by=by, count=100, min_ratings=20)
    assert api.get("/v1/top", by=by)["min_ratings"] == 20
    assert min(item["count"] for item in usual) >= 20
    standing = [
        item
        for item in rated
        for herding in [item["herding_adjustment"]]
        if by == "flattered" or (abs(herding) >= 0.005 and (item["score"] - item["raw_mean"]) / herding >= 0.5)
    ]
    assert standing and usual[: len(standing)] == standing
    assert min(item["count"] for item in api.items("/v1/top", by=by, count=100, min_ratings=1, category="c1")) < 20


def test_a_small_category_keeps_its_thinly_rated_items(api):
    assert "kettle" in ids(api.items("/v1/top", by="flattered", category="Kitchen"))


def test_search_wants_every_word_in_any_case(api):
    assert ids(api.items("/v1/search", q="STEEL")) == ["kettle", "toaster"]
    assert ids(api.items("/v1/search", q="toast steel")) == ["toaster"]
    assert ids(api.items("/v1/search", q="steel", category="Electric")) == ["toaster"]
    assert api.items("/v1/search", q=".*") == []


@pytest.mark.parametrize("by", MERITS)
def test_search_finds_every_match_in_any_order_and_an_exact_id_first(api, by):
    assert set(ids(api.items("/v1/search", q="steel", by=by))) == {"kettle", "toaster"}
    found = ids(api.items("/v1/search", q="-", by=by, count=3))
    assert (found[0], len(set(found))) == ("-", 3)


def test_categories_and_users_to_start_from(api):
    assert api.get("/v1/categories")["categories"][1:] == ["c0", "c1", "default", "Electric", "Empty", "Kitchen"]
    users = api.get("/v1/example-users")["user_ids"]
    assert [api.get("/v1/users/-/statistics", id=user)["user_id"] for user in users] == users != []


def test_recommendations_obey_their_parameters(api):
    path = "/v1/users/ann/recommendations"
    usual = api.get(path)
    assert usual["known"]
    assert len(usual["items"]) == 10
    first = ids(usual["items"])[:3]
    fewer = ids(api.get(path, count=4, exclude=first)["items"])
    assert len(fewer) == 4
    assert not set(first) & set(fewer)
    assert set(ids(api.get(path, category="Kitchen")["items"])) == {"toaster", "whisk"}
    ranked = api.get(path, candidates=["whisk", "a/b", "no such item"])
    assert set(ids(ranked["items"])) == {"whisk", "a/b"}
    assert ranked["titles"] == {"whisk": "Balloon whisk", "kettle": "Steel kettle"}
    assert api.get(path, body=json.dumps({"candidates": ["whisk", "a/b"]}))["items"] == ranked["items"]
    assert api.get(path, body='{"candidates": []}')["items"] == []


@pytest.mark.parametrize("path", ["/v1/top", "/v1/search", "/v1/models", "/v1/users/ann/recommendations"])
@pytest.mark.parametrize(("category", "hint"), [("kitchen", "try 'Kitchen'"), ("Garden", "'Electric', 'Empty'")])
def test_an_unknown_category_is_told_the_known_ones(api, path, category, hint):
    reply = api.ask(path, category=category, **({"q": "steel"} if "search" in path else {}))
    assert (reply.status, reply.json["error"]) == (404, "unknown_category")
    assert repr(category) in reply.json["message"] and hint in reply.json["message"]


def test_a_known_category_may_have_nothing_to_show(api):
    assert api.items("/v1/top", category="Empty") == []
    assert api.get("/v1/models", category="Electric") == {"models": [], "total": 0}
    assert "a/b" in ids(api.items("/v1/top", category="default"))


def test_an_unknown_user_gets_the_crowds_best(api):
    found = api.get("/v1/users/stranger/recommendations")
    assert (found["user_id"], found["known"], len(found["items"])) == ("stranger", False, 10)


def test_statistics(api):
    """Bob rated the kettle, the whisk, which he chose three times, and the toaster, which has two categories."""
    found = api.get("/v1/users/bob/statistics")
    kitchen, electric = found["options"]
    assert (found["ratings"], found["choices"]) == (3, 3)
    assert (kitchen["option"], kitchen["frequency"]) == ("Kitchen", pytest.approx(0.9))
    assert (electric["option"], electric["frequency"]) == ("Electric", pytest.approx(0.1))
    assert electric["log_reward_mean"] == pytest.approx(math.log(electric["reward_mean"]))


def test_models_and_alerts_are_those_of_their_topics(api, live):
    models = api.get("/v1/models")["models"]
    records = [{name: model[name] for name in model.keys() - {"finding", "grounds"}} for model in models]
    assert {record["category"]: record for record in records} == live.latest("models")
    assert {model["category"] for model in models[:2]} == {"c0", "c1"}
    assert api.get("/v1/models", count=1) == {"models": models[:1], "total": len(models)}
    [burst] = api.get("/v1/alerts", item_id="bombed")["alerts"]
    assert (burst["title"], burst["histogram"][0]) == (HOSTILE, 40)
    assert sorted(ids(api.get("/v1/alerts", count=100)["alerts"])) == sorted(ids(live.latest("alerts").values()))
    assert api.get("/v1/alerts", item_id="kettle") == {"alerts": [], "total": 0, "open": 0}


@pytest.mark.parametrize(
    ("path", "status", "code", "cause"),
    [
        ("/v1/items/7/score", 404, "unknown_item", "'7'"),
        ("/v1/items/nothing/score", 404, "unknown_item", "'nothing'"),
        ("/v1/items/unrated/forecast", 404, "unknown_item", "'unrated'"),
        ("/v1/items/%FF%00/history", 404, "unknown_item", "has a rating"),
        ("/v1/users/stranger/statistics", 404, "unknown_user", "'stranger'"),
        ("/v2/top", 404, "not_found", "/openapi.json"),
        (f"/v1/items/{'x' * 257}/score", 400, "bad_request", "256"),
        ("/v1/items/kettle/forecast?next=0", 400, "bad_request", "`next`"),
        ("/v1/items/kettle/forecast?next=1e99", 400, "bad_request", "`next`"),
        ("/v1/items/kettle/forecast?next=nan", 400, "bad_request", "`next`"),
        ("/v1/items/kettle/forecast?inject=lots", 400, "bad_request", "COUNTxRATING"),
        ("/v1/items/kettle/forecast?inject=5x9", 400, "bad_request", "scale 1:5"),
        ("/v1/top?by=best", 400, "bad_request", "`lower_bound`"),
        ("/v1/top?limit=3", 400, "bad_request", "takes by, count"),
        ("/v1/top?count=3&count=4", 400, "bad_request", "twice"),
        ("/v1/search", 400, "bad_request", "`q`"),
        ("/v1/users/ann/recommendations?count=101", 400, "bad_request", "100"),
        ("/v1/users/ann/recommendations?exclude=", 400, "bad_request", "`exclude`"),
    ],
)
def test_a_bad_request_is_told_why(api, path, status, code, cause):
    reply = api.ask(path)
    assert (reply.status, reply.json["error"]) == (status, code)
    assert cause in reply.json["message"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"[1]", 400),
        (b'{"count": true}', 400),
        (b'{"category": "\xff"}', 400),
        (b'{"category": "\\ud800"}', 400),
        (b'{"exclude": ' + b"[" * 100_000, 400),
        (json.dumps({"exclude": ["x"] * 1001}), 400),
        (b" " * (2**20 + 1), 413),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused(api, body, status):
    reply = api.ask("/v1/users/ann/recommendations", body)
    assert (reply.status, set(reply.json)) == (status, {"error", "message"})
    assert f"`{reply.json['error']}`" in (Path(__file__).parents[3] / "docs/api.md").read_text("utf-8")


def test_nothing_can_be_written(api):
    reply = api.ask("/v1/items/kettle/score", method="DELETE")
    assert (reply.status, reply.headers["Allow"]) == (405, "GET,HEAD")


def test_the_server_stays_light(live, api):
    [server] = [child for child in live.worker.descendants() if child.cmdline()[-1].endswith("http.server")]
    assert not [mapped.path for mapped in server.memory_maps() if "polars" in mapped.path]
    assert server.memory_info().rss < 250e6
