"""`herdless evaluate herding`, on files and on the service."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from herdless.cli.commands import score
from herdless.cli.commands.evaluate import herding
from herdless.cli.commands.simulate import ratings as simulate
from herdless.cli.options import environment
from herdless.cli.status_report import print_models
from herdless.engine.scoring.findings import conclude
from herdless.engine.site import Site
from herdless.errors import InputError
from herdless.files.reading import read_site
from herdless.settings.files import FileSettings
from herdless.settings.scoring import ScoringSettings
from herdless.stack.demo.marketplace import Marketplace
from herdless_models.herding.experiments.assignment import are_blind
from herdless_models.herding.experiments.exposures import Steps
from tests.streamer.evaluation.test_rating_commands import records, run


def simulated(folder, *flags):
    path = folder / f"shop-{len(list(folder.iterdir()))}.csv"
    run(simulate, "--out", path, *flags)
    return path


def answer(*arguments):
    return " ".join(run(herding, *arguments).split())


def concluded(path):
    site = read_site(path, FileSettings(), ScoringSettings())
    return conclude(site.model_set.pooled.model, site.scoring.scale)


@pytest.fixture(scope="module")
def hiding(tmp_path_factory):
    flags = "--items", 300, "--blind-share", 0.2, "--categories", 2
    return simulated(tmp_path_factory.mktemp("hiding"), *flags)


def test_a_blind_experiment_answers_yes_for_the_site_and_each_category(hiding, tmp_path):
    said = answer(hiding, "--blind-share", 0.2)
    assert said.startswith("Yes: ")
    assert "hid the ratings" in said and "change who rates" in said and "Warning" not in said
    found = [record for record in records(herding, tmp_path, hiding) if record["design"] == "blind"]
    assert [record["category"] for record in found] == [None, "c0", "c1"]
    assert found[0]["ratings"] == found[1]["ratings"] + found[2]["ratings"]
    assert all(0.05 < record["lift_low"] < record["lift_high"] < 0.3 and record["evidence"] > 4 for record in found)


def test_models_and_status_name_the_design_and_its_interval(hiding, capsys):
    site = read_site(hiding, FileSettings(), ScoringSettings())
    first, _ = models = site.model_set.records(site.scoring.scale, 1)
    assert first["design"] == "blind"
    assert first["pull_low"] < first["pull"] < first["pull_high"] and first["lift_low"] < first["lift_high"]
    print_models(models)
    assert f"blind   {first['pull']:+.2f} ({first['pull_low']:+.2f} to" in capsys.readouterr().out.replace("    ", " ")


def test_steps_and_lifts_are_on_the_rating_scale(tmp_path):
    scale = "--scale", "0.5:5:0.5", "--shown-step", 1
    path = simulated(tmp_path, "--items", 800, "--median-ratings", 30, "--herding", "anchoring", *scale)
    found = records(herding, tmp_path, path, *scale)[0]
    assert (found["category"], found["design"]) == (None, "rounding")
    assert found["pull"] == pytest.approx(0.35, abs=0.06)

    path = simulated(tmp_path, "--items", 200, "--blind-share", 0.3, "--scale", "20:100:20")
    by_side = pl.read_csv(path).group_by("blind").agg(pl.col("rating").mean()).sort("blind")["rating"]
    found = records(herding, tmp_path, path, "--scale", "20:100:20")[0]
    assert found["lift"] == pytest.approx(by_side[0] - by_side[1], abs=1)


def test_the_advised_number_of_blind_ratings_settles_it(tmp_path):
    flags = "--items", 300, "--herding", "none"
    before = concluded(path := simulated(tmp_path, *flags))
    assert (before.answer, before.design) == ("cannot tell", "sequence")
    assert "weakest" in before.headline
    ratings = pl.read_csv(path).height
    assert before.days_needed == pytest.approx(before.blind_ratings_needed / (0.1 * ratings / 1460), rel=0.1)
    after = read_site(simulated(tmp_path, *flags, "--blind-share", 0.1), FileSettings(), ScoringSettings())
    blind = after.model_set.pooled.model.measurements[0]
    assert blind.lift_error * np.sqrt(blind.ratings / before.blind_ratings_needed) == pytest.approx(0.1 / 3.84, rel=0.3)
    assert concluded(simulated(tmp_path, *flags, "--blind-share", 0.4)).answer == "no"


def test_a_running_experiment_is_seen_on_items_with_long_histories(tmp_path):
    rng, item, time = np.random.default_rng(0), np.arange(12_000) % 3, np.arange(12_000)
    blind = (time > 10_000) & (rng.random(12_000) < 0.3)
    rating = 1 + rng.binomial(4, np.where(blind, 0.5, 0.6))
    columns = {"user_id": time, "item_id": item, "rating": rating, "timestamp": 10**9 + 600 * time, "blind": blind}
    pl.DataFrame(columns).write_csv(tmp_path / "long.csv")
    found = records(herding, tmp_path, tmp_path / "long.csv")[0]
    assert (found["design"], found["ratings"]) == ("blind", pytest.approx(blind.sum(), rel=0.02))
    assert found["lift"] == pytest.approx(0.4, abs=0.12)


@pytest.mark.parametrize(("share", "warning"), [(0.4, "should be"), (0.1, "another `blind` than herdless assigns")])
def test_flags_that_do_not_fit_the_share_are_reported(hiding, share, warning):
    assert warning in answer(hiding, "--blind-share", share)


@pytest.mark.parametrize(("extra", "said"), [(0, "no sign that hiding"), (1, "Warning: Hiding the ratings changes")])
def test_choices_show_whether_hiding_changes_who_rates(hiding, tmp_path, extra, said):
    ratings = pl.read_csv(hiding)
    assert ratings["blind"].to_list() == are_blind(ratings["user_id"], 0.2).tolist()
    unrated = ratings.sample(fraction=0.5, seed=0).with_columns(pl.format("other-{}", "item_id").alias("item_id"))
    more = ratings.filter("blind").with_columns(pl.format("more-{}", "item_id").alias("item_id"))[: 2000 * extra]
    pl.concat([ratings, unrated, more]).select("user_id", "item_id", "timestamp").write_csv(tmp_path / "choices.csv")
    assert said in answer(hiding, "--blind-share", 0.2, "--choices", tmp_path / "choices.csv")


def test_without_times_or_ratings_enough_it_cannot_tell(hiding, tmp_path):
    pl.read_csv(hiding).drop("timestamp").write_csv(tmp_path / "untimed.csv")
    assert "no times" in answer(tmp_path / "untimed.csv", "--shown-step", 0.5)
    pl.read_csv(hiding)[:1].write_csv(tmp_path / "one.csv")
    assert "too few ratings" in answer(tmp_path / "one.csv", "--shown-step", 0.5)


@pytest.mark.parametrize("step", ["nan", "inf", "50"])
def test_an_impossible_step_is_refused(hiding, step):
    with pytest.raises(InputError, match="--shown-step"):
        run(herding, hiding, "--shown-step", step)


def test_the_marketplace_can_hide_and_round():
    catalog, past = next(Marketplace(blind_share=0.1, steps=Steps(0.5)).steps())
    assert past.details.blind.tolist() == are_blind(past.user.tolist(), 0.1).tolist()
    site = Site(ScoringSettings(shown_step=0.5), past, catalog=catalog).model_set.pooled.model
    assert [found.design for found in site.measurements if found.evidence > 3][:2] == ["blind", "rounding"]


@pytest.mark.service
def test_the_service_agrees_with_a_file_and_still_does_after_an_export_and_a_rebuild(site, tmp_path):
    path = simulated(tmp_path, "--items", 200, "--median-ratings", 25, "--blind-share", 0.3, "--strength", 0.6)
    stated = ~pl.col("blind") & (pl.col("timestamp") > pl.col("timestamp").quantile(0.8))
    pl.read_csv(path).with_columns(shown=pl.when(stated).then(3.3)).write_csv(path)
    flags = "--shown-step", 0.5
    findings, scores = records(herding, tmp_path, path, *flags), records(score, tmp_path, path, *flags)
    assert [found["design"] for found in findings[:2]] == ["blind", "rounding"]

    def assert_agrees():
        (model,) = site.settle()["models"]
        assert (model["design"], model["corrected"], model["lift"]) == ("blind", True, findings[0]["lift"])
        assert site.latest("models")["c0"]["lift_low"] == model["lift_low"]
        published = site.latest("scores")
        wanted = [each["score"] for each in scores]
        assert [published[each["item_id"]]["score"] for each in scores] == pytest.approx(wanted, abs=0.002)
        arguments = ["--blind-share", "0.3", "--out", str(tmp_path / "live.jsonl")]
        result = CliRunner().invoke(herding.command, arguments, env=environment(site.connection))
        assert result.stdout.startswith("Yes: ") and "Warning" not in result.stdout, result.output
        assert list(map(json.loads, (tmp_path / "live.jsonl").read_text().splitlines())) == findings

    site.start_worker("--shards", 1, *flags)
    site.produce("ratings", pl.read_csv(path).to_dicts())
    assert_agrees()
    site.run("export", tmp_path / "saved")
    site.run("rebuild", "--from", tmp_path / "saved")
    assert_agrees()
