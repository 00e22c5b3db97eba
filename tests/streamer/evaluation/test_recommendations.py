import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner

from herdless.cli.commands.evaluate import recommendations as evaluate
from herdless.cli.commands.simulate import bandits
from herdless.evaluation.hits import our_methods
from herdless.evaluation.recommendations import Schedule, replay
from herdless.evaluation.replay import Timeline, periods
from herdless.evaluation.rivals import Tables, rivals
from herdless.settings.recommending import RecommendingSettings
from tests.support.shoppers import category_of, shoppers, site_of

SETTINGS = RecommendingSettings()
RATINGS = [(*row[:3], second) for second, row in enumerate(sorted(shoppers(80)[0], key=lambda row: row[3]))]


def outcomes_of(ratings):
    timeline = Timeline(site_of(ratings))
    return replay(timeline, SETTINGS, our_methods(timeline, SETTINGS) | rivals(timeline, SETTINGS), Schedule(300, 50))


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
    for name in "crowd", "crowd, no exploration", "EASE", "most popular ever":
        assert first.hits[name][:476].tolist() == second.hits[name][:476].tolist()


def test_the_baselines_match_a_plain_loop():
    outcomes, hits = outcomes_of(RATINGS), []
    for event, (user, item, _, _) in enumerate(RATINGS):
        own = {i: stars for u, i, stars, _ in RATINGS[:event] if u == user}
        counts = Counter(i for _, i, _, _ in RATINGS[: event // 50 * 50] if i not in own)
        ahead, level = (sum(n > counts[item] - tie for n in counts.values()) for tie in (0, 1))
        hits.append((item in counts and level <= 10, item in counts and ahead < 10))
        alike = {i: 1 / len(names) for i in own if category_of(item) in (names := category_of(i).split("|"))}
        if alike:
            mean = np.average([own[i] for i in alike], weights=list(alike.values()))
            assert outcomes.predictions["own mean by option"][event] == pytest.approx(mean)
    surely, with_luck_in_ties = np.array(hits).T
    assert (surely <= outcomes.hits["most popular ever"]).all()
    assert (outcomes.hits["most popular ever"] <= with_luck_in_ties).all()


def test_the_regressions_match_their_textbook_forms():
    timeline = Timeline(site_of(RATINGS))
    (period,), tables = periods(timeline, np.array([600]), 600, 50), Tables(timeline, SETTINGS)
    tables.refit(period)
    tables.attend(period.start, period.crowd)
    histories = np.split(
        np.searchsorted(tables.items, timeline.site.directory.find(period.crowd.item)), period.crowd.starts[1:-1]
    )
    eye = np.eye(len(tables.items))

    def latest(items):
        return sum((age + 1) ** -0.7 * eye[item] for age, item in enumerate(items[::-1])) + 0 * eye[0]

    steps = np.array([(latest(items[:n]), eye[items[n]]) for items in histories for n in range(len(items))])
    weights = np.linalg.solve(steps[:, 0].T @ steps[:, 0] + 200 * eye, steps[:, 0].T @ steps[:, 1])
    assert tables.predictions["ridge", 200] == pytest.approx(np.array([*map(latest, histories)]) @ weights, abs=1e-5)
    had = np.array([eye[items].sum(axis=0) for items in histories])
    others = np.linalg.solve(had[:, 1:].T @ had[:, 1:] + 300 * eye[1:, 1:], had[:, 1:].T @ had[:, 0])
    assert tables.predictions["ease", 300][:, 0] == pytest.approx(had[:, 1:] @ others, abs=1e-5)


def test_the_command_finds_that_the_crowd_helps(tmp_path):
    lines = [f"{u},{i},{stars},{1_600_000_000 + s},{category_of(i)}" for u, i, stars, s in shoppers()[0]]
    (tmp_path / "r.csv").write_text("\n".join(["user_id,item_id,rating,timestamp,category", *lines]))
    output = run(evaluate, tmp_path / "r.csv", "--refit-every", 400, "--out", tmp_path / "f.jsonl")
    records = map(json.loads, (tmp_path / "f.jsonl").read_text().splitlines())
    value = {(r["measure"], r["method"]): r["value"] for r in records if r["part"] == "all"}
    assert value["liked, %", "crowd"] > value["liked, %", "recently popular"]
    assert value["hits disliked, %", "crowd"] < value["hits disliked, %", "most popular ever"]
    assert value["coverage, %", "crowd"] > value["coverage, %", "most popular ever"]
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
