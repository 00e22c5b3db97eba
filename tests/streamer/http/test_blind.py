"""The score route's part in a blind experiment."""

import hashlib

import pytest


def test_the_score_route_says_whom_to_show_no_ratings(api):
    users = [f"user {number}/é" for number in range(30)]
    said = [api.get("/v1/items/kettle/score", user_id=user, blind_share=0.3)["blind"] for user in users]
    lots = [int(hashlib.sha256(f"herdless-blind:{user}".encode()).hexdigest()[:8], 16) for user in users]
    assert said == [lot < 0.3 * 2**32 for lot in lots]
    assert set(said) == {True, False}
    assert "blind" not in api.get("/v1/items/kettle/score")


@pytest.mark.parametrize(
    "parameters", [{"user_id": "ann"}, {"blind_share": 0.1}, *({"user_id": "a", "blind_share": s} for s in (10, "nan"))]
)
def test_a_user_and_a_share_go_together(api, parameters):
    assert api.ask("/v1/items/kettle/score", **parameters).status == 400


def test_the_status_says_whether_there_is_herding(api):
    assert api.get("/v1/status")["herding"]["design"] == "sequence"
