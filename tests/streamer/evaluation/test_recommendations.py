import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import norm

from herdless.cli.commands.evaluate import recommendations as evaluate
from herdless.cli.commands.simulate import bandits
from herdless.engine.recommending.arms import arms_of
from herdless.evaluation.hits import usual_listers
from herdless.evaluation.live import MEASURES, compare_arms
from herdless.evaluation.recommendations import Schedule, replay
from herdless.evaluation.replay import Timeline
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings, parse_split
from herdless.settings.scale import Scale
from tests.support.shoppers import category_of, shoppers, site_of

SETTINGS = RecommendingSettings()
RATINGS = [(*row[:3], second) for second, row in enumerate(sorted(shoppers(80)[0], key=lambda row: row[3]))]


def outcomes_of(ratings):
    timeline = Timeline(site_of(ratings))
    return replay(timeline, SETTINGS, usual_listers(timeline, SETTINGS), Schedule(300, 50))


def run(command, *arguments):
    result = CliRunner().invoke(command.command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_the_replay_never_sees_a_rating_before_predicting_it():
    flipped = RATINGS[:475] + [(user, item, 6 - stars, second) for user, item, stars, second in RATINGS[475:]]
    first, second = outcomes_of(RATINGS), outcomes_of(flipped)
    for name, predicted in first.predictions.items():
        assert predicted[:476] == pytest.approx(second.predictions[name][:476])
        assert predicted[476:] != pytest.approx(second.predictions[name][476:])
    for name, hits in first.hits.items():
        assert hits[:476].tolist() == second.hits[name][:476].tolist()


def test_the_baselines_match_a_plain_loop():
    outcomes, hits = outcomes_of(RATINGS), []
    for event, (user, item, _, _) in enumerate(RATINGS):
        own = {i: stars for u, i, stars, _ in RATINGS[:event] if u == user}
        counts = Counter(i for _, i, _, _ in RATINGS[: event // 50 * 50] if i not in own)
        hits.append(item in sorted(counts, key=lambda i: (-counts[i], keys_of([i])[0]))[:10])
        alike = {i: 1 / len(names) for i in own if category_of(item) in (names := category_of(i).split("|"))}
        if alike:
            mean = np.average([own[i] for i in alike], weights=list(alike.values()))
            assert outcomes.predictions["own mean by option"][event] == pytest.approx(mean)
    assert outcomes.hits["most popular ever"].tolist() == hits


def test_the_command_finds_that_the_crowd_helps(tmp_path):
    lines = [f"{u},{i},{stars},{1_600_000_000 + s},{category_of(i)}" for u, i, stars, s in shoppers()[0]]
    (tmp_path / "r.csv").write_text("\n".join(["user_id,item_id,rating,timestamp,category", *lines]))
    output = run(evaluate, tmp_path / "r.csv", "--refit-every", 400, "--out", tmp_path / "f.jsonl")
    records = map(json.loads, (tmp_path / "f.jsonl").read_text().splitlines())
    value = {(r["measure"], r["method"]): r["value"] for r in records if r["part"] == "all"}
    assert value["hit rate, %", "crowd"] > value["hit rate, %", "recently popular"]
    assert value["squared error", "crowd"] < value["squared error", "own mean by option"]
    assert "CL-FULL, K = 6" in output


def test_the_command_takes_a_tiny_site_of_choices_alone(tmp_path):
    (tmp_path / "c.csv").write_text("user_id,item_id\na,x\nb,x\nb,y\n")
    output = run(evaluate, "--choices", tmp_path / "c.csv", "--refit-every", 2)
    assert "Next item" in output
    assert "Predicted" not in output


def test_the_simulation_writes_a_table_and_a_plot(tmp_path):
    output = run(bandits, "--rounds", 10, "--runs", 2, "--plot", tmp_path / "p.svg", "--out", tmp_path / "r.jsonl")
    assert "centralized" in output
    assert "<svg" in (tmp_path / "p.svg").read_text()
    assert all(json.loads(line)["regret"] > 0 for line in (tmp_path / "r.jsonl").read_text().splitlines())


SPLIT = "crowd=1,popular=1"


def split_site(users):
    """Each user makes two choices and rates both. The first comes from a list, for 3 in 5 of one arm and 1 in 5."""
    names = list(map(str, range(users)))
    arms = arms_of(keys_of(names), RecommendingSettings(split=parse_split(SPLIT)))
    took = [number % 5 < (1 if arm else 3) for number, arm in enumerate(arms)]
    choices = [(u, i, 100, bool(t and i == "1")) for u, t in zip(names, took, strict=True) for i in "12"]
    ratings = [(u, i, 5 if i == "1" else 2, 200) for u in names for i in "12"]
    return ratings, choices, arms, np.array(took)


def test_arms_are_compared_from_the_start_of_the_split():
    ratings, choices, arms, took = split_site(400)
    activity = site_of([*ratings, ("0", "3", 1, 0), ("old", "3", 1, 0)], choices).activity
    pages = [activity.take(rows) for rows in np.array_split(np.arange(len(activity)), 3)]
    results = compare_arms(pages, Scale(), RecommendingSettings(split=parse_split(SPLIT)), 1_600_000_050 * 10**6)
    uptake, per_user, from_lists, overall = (next(r for r in results if r.measure == m) for m in MEASURES)
    first = took[arms == 0]
    assert (uptake.users, uptake.value) == (len(first), pytest.approx(50 * first.mean()))
    assert per_user.high - per_user.value == pytest.approx(norm.ppf(0.95) * first.std(ddof=1) / len(first) ** 0.5)
    assert 0 < uptake.difference_low < 50 * (first.mean() - took[arms == 1].mean()) < uptake.difference_high
    assert (from_lists.value, overall.value) == (5, 3.5)
    assert [r.value for r in compare_arms([], Scale(), SETTINGS, 0)] == [None] * 4


def test_a_running_split_is_reported(site):
    _, choices, arms, took = split_site(60)
    site.start_worker("--split", SPLIT)
    events = [{"user_id": u, "item_id": i} | ({"recommendation_id": "r"} if e else {}) for u, i, _, e in choices]
    site.produce("choices", events)
    site.settle()
    site.run("evaluate", "live", "--split", SPLIT, "--out", "arms.jsonl")
    results = [json.loads(line) for line in (site.folder / "arms.jsonl").read_text().splitlines()]
    assert [r["value"] for r in results[:2]] == pytest.approx([50 * took[arms == arm].mean() for arm in (0, 1)])
