"""`herdless simulate ratings`, `forecast` and `evaluate scores`, and the forecast records."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from herdless.cli.commands import forecast, score
from herdless.cli.commands.evaluate import scores as evaluate
from herdless.cli.commands.simulate import ratings as simulate
from herdless.engine.scoring.forecasting import Question, forecast_item
from herdless.errors import InputError
from herdless.settings.scale import Scale
from herdless_models.herding.registry import MODELS, default_model
from herdless_models.herding.simulate import MAGNITUDES
from tests.models.herding.worlds import histories_of

HALF_STARS = ("--scale", "0.5:5:0.5")


def run(module, *arguments):
    result = CliRunner().invoke(module.command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def records(module, folder, *arguments):
    run(module, *arguments, "--out", folder / "out.jsonl")
    return list(map(json.loads, (folder / "out.jsonl").read_text().splitlines()))


@pytest.fixture(scope="module")
def ratings(tmp_path_factory):
    path = tmp_path_factory.mktemp("ratings") / "shop.csv"
    run(simulate, "--out", path, "--items", 25, "--median-ratings", 30, *HALF_STARS)
    return path


def test_a_simulated_file_scores_closer_to_its_truth_than_its_raw_means(tmp_path):
    run(simulate, "--out", tmp_path / "shop.csv", "--items", 1500, "--herding", "constant", "--categories", 2)
    events = pl.read_csv(tmp_path / "shop.csv")
    assert not events.select("user_id", "item_id").is_duplicated().any()
    assert events["timestamp"].is_sorted()
    assert set(events["category"]) == {"c0", "c1"}
    scores = pl.DataFrame(records(score, tmp_path, tmp_path / "shop.csv"))
    both = scores.join(pl.read_csv(tmp_path / "shop.truth.csv"), on="item_id")
    assert len(both) == 1500
    assert (both["score"] - both["quality"]).var() < 0.7 * (both["raw_mean"] - both["quality"]).var()


def test_a_simulation_is_repeatable_in_each_format(tmp_path):
    for name in ("a.csv.gz", "b.jsonl"):
        run(simulate, "--out", tmp_path / name, "--items", 20, "--seed", 3)
    assert pl.read_csv(tmp_path / "a.csv.gz").equals(pl.read_ndjson(tmp_path / "b.jsonl"))
    assert (tmp_path / "a.truth.csv").read_text() == (tmp_path / "b.truth.csv").read_text()


def test_the_command_offers_every_form_of_f():
    assert set(MAGNITUDES) < set(simulate.HERDING)


def test_forecasts_add_up_on_the_rating_scale(ratings, tmp_path):
    made = records(forecast, tmp_path, ratings, *HALF_STARS, "--next", 40, "--inject", "10x0.5,5x4.5")
    events = pl.read_csv(ratings)
    assert {record["item_id"] for record in made} == set(events["item_id"])
    for record in made:
        given, without = events.filter(item_id=record["item_id"])["rating"], record["without"]
        assert record["next_mean"] == pytest.approx(np.arange(1, 11) / 2 @ record["next_distribution"], abs=1e-5)
        assert record["mean_injected"] == pytest.approx((given.sum() + 27.5) / (len(given) + 15))
        total = given.sum() + 27.5 + 40 * record["next_mean"]
        assert record["mean_after"] == pytest.approx(total / (len(given) + 55), abs=1e-5)
        assert without["mean_after"] == pytest.approx(
            (given.sum() + 40 * without["next_mean"]) / (len(given) + 40), abs=1e-5
        )
        assert record["mean_after_low"] < record["mean_after"] == record["path_mean"][-1] < record["mean_after_high"]
        assert record["path_ratings"] == list(range(4, 41, 4))


def test_monte_carlo_gives_the_same_forecast(ratings, tmp_path):
    question = (ratings, *HALF_STARS, "--item", "i3", "--next", 20)
    (fast,), (slow,) = records(forecast, tmp_path, *question), records(forecast, tmp_path, *question, "--monte-carlo")
    assert fast["item_id"] == "i3"
    assert fast["without"] is None
    np.testing.assert_allclose(fast["next_distribution"], slow["next_distribution"], atol=0.01)


def test_the_table_shows_the_most_rated_items(ratings):
    shown = run(forecast, ratings, *HALF_STARS, "--inject", "50x5")
    assert "Half-life" in shown
    assert "20 most rated of 25" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--item", "nothing"), "has no item 'nothing'"),
        (("--next", 0), "ask for 1 to"),
        (("--next", 10**9), "ask for 1 to"),
        (("--inject", "fifty"), "write COUNTxRATING"),
        (("--inject", ""), "write COUNTxRATING"),
        (("--inject", "5x4.25"), "on the scale 0.5:5:0.5"),
        (("--inject", "0x5"), "inject 1 to"),
        (("--monte-carlo", "--next", 10**6), "too much to simulate"),
    ],
)
def test_a_bad_question_names_the_remedy(ratings, arguments, message):
    with pytest.raises(InputError, match=message):
        run(forecast, ratings, *HALF_STARS, *arguments)


def test_an_unrated_item_is_forecast_from_its_prior():
    question = Question.parse(Scale(-1, 1), 3, "2x-1")
    record = forecast_item("new", histories_of([[]], 3), default_model("heard", 3), question)
    assert (record.count, record.raw_mean, record.mean_injected, record.path_ratings) == (0, None, -1, [1, 2, 3])
    assert record.without.mean_after == pytest.approx(0, abs=1e-6)
    assert record.mean_after == pytest.approx(-0.4, abs=1e-6)


def test_evaluation_covers_every_model_in_stars(ratings, tmp_path):
    shown = run(evaluate, ratings, *HALF_STARS, "--out", tmp_path / "figures.csv")
    assert "no true quality" in shown
    figures = pl.read_csv(tmp_path / "figures.csv")
    assert set(figures["method"]) == {*MODELS, "raw mean", "recent mean"}
    early = figures.filter(test="early", method="raw mean").row(0, named=True)
    known, stop = early["history"], early["history"] + early["ahead"]
    given = pl.read_csv(ratings).group_by("item_id").agg("rating")["rating"].to_list()
    errors = [abs(np.mean(row[:known]) - np.mean(row[known:stop])) for row in given if len(row) >= stop]
    assert (early["items"], early["loss"]) == (len(errors), pytest.approx(np.mean(errors)))
    ours = figures.filter(test="early", method="heard")["loss"].item()
    assert early["difference"] == pytest.approx(early["loss"] - ours)
    assert early["standard_error"] > 0

    rows = pl.read_csv(ratings)
    past = pl.col("timestamp") <= rows["timestamp"].quantile(0.8, "lower")
    means = rows.filter(past).group_by("item_id").agg(mean=pl.col("rating").mean())
    later = rows.filter(~past).join(means, on="item_id")
    squared = ((later["rating"] - later["mean"]) ** 2).mean()
    assert figures.filter(test="predict", method="img")["loss"].item() == pytest.approx(squared)
    squared = later.select((pl.col("rating") - pl.col("mean")).var().over("user_id")).mean().item()
    assert figures.filter(test="within", method="img")["loss"].item() == pytest.approx(squared)
    pairs = later.join(later, on="user_id").filter(pl.col("rating") != pl.col("rating_right"))
    agree = ((pl.col("rating") - pl.col("rating_right")) * (pl.col("mean") - pl.col("mean_right"))).sign()
    wrong = pairs.group_by("user_id", "item_id").agg(wrong=((1 - agree) / 2).mean())["wrong"].mean()
    assert figures.filter(test="order", method="img")["loss"].item() == pytest.approx(wrong, abs=0.005)


def test_a_tiny_file_cannot_be_evaluated(tmp_path):
    (tmp_path / "tiny.csv").write_text("user_id,item_id,rating\nann,a,5\nbob,a,4\n")
    with pytest.raises(InputError, match="too small to test on"):
        run(evaluate, tmp_path / "tiny.csv")
