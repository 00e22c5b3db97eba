"""`herdless report`, opened in a real browser."""

import csv
import doctest
import json
import re
import shlex
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from herdless.cli import commands
from herdless.cli.main import CommandGroup
from tests.support.browser import HOSTILE, figure, traces, visit

MANUAL = Path(__file__).parents[3] / "docs/dashboard.md"


def run(folder, *arguments):
    with chdir(folder):
        result = CliRunner().invoke(CommandGroup("herdless", commands), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])


@pytest.fixture(scope="module")
def herded(tmp_path_factory):
    """The folder in which the manual's example has been run."""
    folder = tmp_path_factory.mktemp("report")
    steps = re.findall(r"^\$ herdless (.*)\n(.*\n)", MANUAL.read_text("utf-8"), re.MULTILINE)
    assert len(steps) == 2
    for command, shown in steps:
        assert doctest.OutputChecker().check_output(shown, run(folder, *shlex.split(command)), doctest.ELLIPSIS)
    return folder


def test_it_leads_with_the_overrated_and_draws_the_papers_figures(browser, herded):
    run(herded, "score", "ratings.csv", "--out", "scores.jsonl")
    scores = [json.loads(line) for line in (herded / "scores.jsonl").read_text().splitlines()]
    write(
        herded / "items.csv",
        "item_id title",
        [(each["item_id"], f"<a href='x'>{each['item_id']}</a>") for each in scores],
    )
    run(herded, "report", "ratings.csv", "--catalog", "items.csv", "--out", "titled.html")
    overrated = [
        each for each in scores if each["count"] >= 20 and each["prior_adjustment"] <= -each["herding_adjustment"] / 2
    ]
    overrated.sort(key=lambda each: each["herding_adjustment"])

    with visit(browser, (herded / "titled.html").as_uri()) as page:
        expect(page.locator("h1")).to_have_text("These products are overrated, and here is why")
        stories = page.locator(".card").first.locator(".story")
        expect(stories.locator("summary strong bdi")).to_have_text(
            [f"<a href='x'>{each['item_id']}</a>" for each in overrated[:10]]
        )
        stories.nth(1).locator("summary").click()
        assert traces(figure(stories.nth(1), "History"))[0]["y"][-1] == pytest.approx(
            overrated[1]["raw_mean"], abs=1e-4
        )
        assert traces(figure(stories.nth(1), "Distribution"))[1]["y"] == pytest.approx(
            overrated[1]["distribution"], abs=1e-5
        )

        assert max(traces(figure(page, "Strength of herding"))[0]["y"]) > 0
        assert np.shape(traces(figure(page, "Which ratings"))[0]["z"]) == (5, 5)
        for curve in traces(figure(page, "Figure 6")):
            gaps = [abs(each["raw_mean"] - each["score"]) for each in scores if each["category"] == curve["name"]]
            assert curve["x"][50] == pytest.approx(np.median(gaps), abs=1e-4)
        one, other, _ = (trace["y"][-1] for trace in traces(figure(page, "Figure 7")))
        assert abs(one - other) > 0.1
        one, other = (trace["y"] for trace in traces(figure(page, "Figure 8")))
        assert abs(one[-1] - other[-1]) > 0.09 * max(one[0], other[0])


def test_independent_raters_show_no_evidence_of_herding(browser, tmp_path):
    random = np.random.default_rng(3)
    rows = [
        (f"rater-{user}", f"{item}{HOSTILE}", 0.5 + 0.5 * random.binomial(9, quality), f"{item % 40}{HOSTILE}")
        for item, quality in enumerate(random.uniform(0.3, 0.9, 3000))
        for user in range(1 + item % 12)
    ]
    write(tmp_path / "plain.csv", "user_id item_id rating category", rows)
    run(tmp_path, "report", "plain.csv", "--scale", "0.5:5:0.5")
    assert "rater-" not in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "report.html").stat().st_size < 6e6
    with visit(browser, (tmp_path / "report.html").as_uri()) as page:
        expect(page.locator("h1")).to_have_text("No evidence of herding")
        expect(page.locator(".story").first).to_contain_text(HOSTILE)
        expect(page.locator("main")).to_contain_text("24 of 40 categories")
        expect(page.get_by_text("Overrated through herding")).to_have_count(0)
        assert len(traces(figure(page, "Figure 6"))) == 8


@pytest.mark.parametrize(
    ("rows", "model", "headline"),
    [
        ([("ann", "kettle", 5, "false")], "heard", "No evidence of herding"),
        ([("ann", "kettle", "", "true")], "heard", "No item has a score"),
        ([(user, user % 3, 1 + user % 5, "false") for user in range(90)], "bayesian", "does not look for herding"),
        ([(user, user % 30, 1 + user**2 % 7 % 5, "false") for user in range(3000)], "heard-paper", "assumes"),
    ],
    ids=["one rating", "all withdrawn", "bayesian", "heard-paper"],
)
def test_small_sites_and_other_models(browser, tmp_path, rows, model, headline):
    write(tmp_path / "few.csv", "user_id item_id rating deleted", rows)
    run(tmp_path, "report", "few.csv", "--model", model)
    with visit(browser, (tmp_path / "report.html").as_uri(), {"width": 1280, "height": 4000}) as page:
        expect(page.locator(".headline")).to_contain_text(headline)
