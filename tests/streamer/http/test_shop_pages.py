"""What the pages of a shop ask of the API."""

import json

import pytest

from herdless.events.texts import keys_of
from tests.support.stored import stored_statistics


def ids(entries):
    return [entry["item_id"] for entry in entries]


def test_many_scores_come_in_the_order_asked_for(api):
    asked = ["whisk", "nothing", "kettle", "whisk"]
    found = api.get("/v1/scores", body=json.dumps({"ids": asked}))
    assert (ids(found["scores"]), found["unknown"]) == (["whisk", "kettle"], ["nothing"])
    assert found["scores"][1] | {"version": 0} == api.get("/v1/items/kettle/score") | {"version": 0}
    assert api.get("/v1/scores", body=json.dumps({"ids": []})) == {"scores": [], "unknown": []}


def test_an_unrated_item_has_the_score_that_lists_give_it(api):
    own = api.get("/v1/items/unrated/score")
    (listed,) = api.get("/v1/recommendations", candidates=["unrated"])["items"]
    assert (own["count"], own["raw_mean"], own["as_of"]) == (0, None, None)
    assert own["score"] == pytest.approx(listed["score"], abs=0.01)


def test_top_lists_leave_out_what_cannot_be_bought(api):
    assert not {"sold out", "gone"} & {*ids(api.items("/v1/top", count=100))}
    assert {"sold out", "gone"} & {*ids(api.items("/v1/top", count=100, unavailable="true"))} == {"sold out"}


def test_a_top_list_can_be_paged_through(api, scores):
    pages = [api.items("/v1/top", by="count", count=100, offset=offset) for offset in range(0, 800, 100)]
    listed = [entry for page in pages for entry in page]
    assert sorted(ids(listed)) == sorted(scores.keys() - {"sold out", "gone"})
    assert [entry["count"] for entry in listed] == sorted((entry["count"] for entry in listed), reverse=True)


def test_similar_items_and_a_visitors_list_follow_from_the_items_named(api):
    for found in (
        api.get("/v1/items/kettle/similar", count=2),
        api.get("/v1/recommendations", items=["kettle"], count=2),
    ):
        assert {(item["item_id"], item["reason"], item["because"]) for item in found["items"]} == {
            ("toaster", "similar", "kettle"),
            ("whisk", "similar", "kettle"),
        }
        assert found["titles"]["kettle"] == "Steel kettle"
    assert len(api.get("/v1/recommendations", items=["nothing"])["items"]) == 10
    assert api.ask("/v1/items/nothing/similar").status == 404


def test_rules_reach_the_list(api):
    path = "/v1/users/ann/recommendations"
    assert ids(api.get(path, tag="sale|rare")["items"]) == ["toaster"]
    assert ids(api.get(path, category="Kitchen", not_tag="sale")["items"]) == ["whisk"]
    assert ids(api.get(path, category="Kitchen", boost="sale=0.001")["items"]) == ["whisk", "toaster"]
    assert ids(api.get(path, category="Kitchen", boost="sale=1000", per_category=1)["items"]) == ["toaster"]


@pytest.mark.parametrize("term", [{"boost": "sale"}, {"boost": "sale=nan"}, {"boost": "=2"}, {"per_tag": "brand:=1.5"}])
def test_a_bad_rule_is_refused_by_name(api, term):
    reply = api.ask("/v1/users/ann/recommendations", **term)
    assert (reply.status, f"`{next(iter(term))}`" in reply.json["message"]) == (400, True)


def test_reranking_says_what_it_left_out_and_why(api):
    def why(**parameters):
        found = api.get("/v1/users/ann/recommendations", **parameters)
        return ids(found["items"]), {entry["item_id"]: entry["reason"] for entry in found["left_out"]}

    assert why(candidates=["kettle", "nothing", "gone", "a/b", "whisk", "toaster"], exclude="a/b", tag="sale") == (
        ["toaster"],
        {"kettle": "already_had", "nothing": "unknown", "gone": "unavailable", "a/b": "excluded", "whisk": "filtered"},
    )
    both = {"candidates": ["whisk", "toaster"], "boost": "sale=1000"}
    assert why(**both, per_category=1) == (["toaster"], {"whisk": "over_limit"})
    assert why(**both, count=1) == (["toaster"], {"whisk": "ranked_lower"})


def test_statistics_are_the_stored_ones(live, api):
    stored, found = stored_statistics(live.tables())[int(keys_of(["bob"])[0])], api.get("/v1/users/bob/statistics")
    assert found["distortion"] == stored.distortion
    for option in found["options"]:
        assert option["reward_mean"] == stored.options[int(keys_of([option["option"]])[0])].reward_mean
