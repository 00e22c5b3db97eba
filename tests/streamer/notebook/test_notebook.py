import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import herdless


@pytest.fixture
def ratings():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "userId": np.arange(300) // 5,
            "movieId": [f"00{item}" for _ in range(60) for item in rng.permutation(12)[:5]],
            "rating": rng.integers(1, 6, 300),
            "timestamp": pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(rng.permutation(300), unit="h"),
        }
    )


def test_counts_and_means_match_pandas(ratings):
    scores = herdless.score(ratings)
    expected = ratings.groupby("movieId").rating.agg(["count", "mean"]).loc[scores.item_id]
    assert scores["count"].tolist() == expected["count"].tolist()
    assert scores.raw_mean.tolist() == pytest.approx(expected["mean"].tolist(), abs=1e-6)
    assert scores.score.is_monotonic_decreasing


def test_pandas_polars_and_a_path_agree(ratings, tmp_path):
    ratings.to_csv(path := tmp_path / "ratings.csv", index=False)
    expected = herdless.score(path)
    frame = pl.read_csv(path, schema_overrides={"movieId": pl.String}, try_parse_dates=True)
    for source in (str(path), frame, frame.lazy()):
        assert_frame_equal(herdless.score(source), expected)
    for source in (
        ratings,
        ratings.set_index(["userId", "movieId"]),
        ratings.assign(timestamp=ratings.timestamp.dt.tz_convert("Asia/Tokyo")),
        ratings.astype({"userId": float, "movieId": "category", "rating": "Int64"}),
        ratings.astype(object),
    ):
        assert herdless.score(source).to_dict("list") == expected.to_dict(as_series=False)


def test_missing_values_are_refused_by_row(ratings, caplog):
    ratings = ratings.astype({"userId": float, "rating": "Float64"})
    ratings.loc[3, "rating"], ratings.loc[4, "userId"], ratings.loc[5, "movieId"] = pd.NA, np.nan, None
    assert herdless.score(ratings)["count"].sum() == 297
    for reason in ("1 of 300 rows are unrated", "row 4: user_id is missing", "row 5: item_id is missing"):
        assert reason in caplog.text


def test_settings_take_python_values(ratings):
    catalog = pd.DataFrame({"code": ["001"], "title": ["One"], "genres": [["Drama", "War"]]})
    scores = herdless.score(
        ratings.rename(columns={"rating": "mark"}),
        scale=(0, 10),
        columns={"rating": "mark"},
        catalog=catalog,
        catalog_columns=["item_id", "title", "category"],
    ).set_index("item_id")
    assert scores.loc["001", ["title", "category"]].tolist() == ["One", "Drama"]
    assert len(scores.loc["001", "histogram"]) == 11


def test_a_catalogue_with_other_ids_is_pointed_out(ratings, caplog):
    herdless.score(ratings, catalog=pl.DataFrame({"item_id": [1, 2], "title": ["One", "Two"]}))
    assert "lists none of the items" in caplog.text


def test_recommendations_leave_out_what_a_user_has(ratings):
    had = ratings.groupby("userId").movieId.agg(set)
    for lists in (herdless.recommend(ratings, list_items=4), herdless.recommend(choices=ratings, list_items=4)):
        assert len(lists) == 60
        for user, items in zip(lists.user_id, lists["items"], strict=True):
            assert len({item["item_id"] for item in items} - had[int(user)]) == 4


def test_forecasts_match_the_command(ratings, tmp_path):
    ratings.to_csv(path := tmp_path / "ratings.csv", index=False)
    flags = [path, "--next", "20", "--inject", "10x1", "--out", "-"]
    printed = subprocess.check_output([sys.executable, "-m", "herdless.cli.main", "forecast", *flags])
    expected = list(map(json.loads, printed.splitlines()))
    assert len(expected) == 12
    assert herdless.forecast(ratings, next=20, inject="10x1").to_dict("records") == expected


def test_forecast_takes_one_item_or_several(ratings):
    assert herdless.forecast(ratings, item="003").item_id.tolist() == ["003"]
    assert herdless.forecast(ratings, item=pd.Series(["005", "001"])).item_id.tolist() == ["005", "001"]
    assert herdless.forecast(ratings, item=[]).empty
    with pytest.raises(herdless.InputError, match="no item '3'"):
        herdless.forecast(ratings, item=3)


def test_no_standing_rating_gives_an_empty_frame_with_its_columns():
    scores = herdless.score(pl.DataFrame({"user_id": ["a"], "item_id": ["i"], "deleted": [True]}))
    assert scores.is_empty()
    assert scores.schema["score"] == pl.Float64


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scael": "1:5"}, "no setting scael"),
        ({"scale": "5"}, "scale: expected LOW:HIGH"),
        ({"scale": "1:3"}, "--scale 1:5 fits"),
        ({"model": "best"}, "no model 'best'"),
        ({"policy": "best"}, "policy: expected one of"),
        ({"list_items": 0}, "list_items: expected a whole number from 1"),
        ({"catalog": {"item_id": []}}, "not dict"),
        ({"catalog": pl.DataFrame({"item_id": [1e17]})}, "floats that may have lost digits"),
        ({"catalog": pl.DataFrame({"item_id": [b"\xff"]})}, "item_id has the type Binary"),
        ({"catalog": pl.DataFrame({"item_id": [[1]]})}, "item_id .* is neither text nor a whole number"),
    ],
)
def test_a_mistake_raises_input_error(ratings, settings, message):
    with pytest.raises(herdless.InputError, match=message):
        herdless.recommend(ratings, **settings)


def test_import_is_light_and_pandas_is_optional():
    program = """
import sys, herdless
assert not {"numpy", "polars"} & set(sys.modules)
import polars
herdless.score(polars.DataFrame({"user_id": [1], "item_id": [1], "rating": [5]}))
assert "pandas" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
