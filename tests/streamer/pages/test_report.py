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
from tests.streamer.http.shop import DAY, START
from tests.support.browser import (
    DESKTOP,
    HOSTILE,
    PHONE,
    barriers,
    cut_off,
    figure,
    in_each_browser,
    settle,
    traces,
    visit,
)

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
    title = "<a href='x'>One title</a>"
    write(herded / "items.csv", "item_id title", [(each["item_id"], title) for each in scores])
    run(herded, "report", "ratings.csv", "--catalog", "items.csv", "--out", "titled.html")
    overrated = [
        each
        for each in scores
        if each["count"] >= 20 and each["score"] - each["raw_mean"] <= each["herding_adjustment"] / 2
    ]
    overrated.sort(key=lambda each: each["herding_adjustment"])
    best = sorted(scores, key=lambda each: -each["score"])[:10]

    with visit(browser, (herded / "titled.html").as_uri()) as page:
        expect(page.locator("h1")).to_contain_text("probably swayed")
        for claim in "the order of ratings alone", "It would take about":
            expect(page.locator(".headline")).to_contain_text(claim)
        listed = page.locator(".card", has_text="Probably overrated through herding")
        expect(listed).to_contain_text("Only items with 20 ratings or more")
        stories = listed.locator(".story")
        expect(stories.locator("summary strong bdi")).to_have_text([title] * 10)
        expect(stories.locator(".aside bdi:first-child")).to_have_text([each["item_id"] for each in overrated[:10]])
        expect(page.locator(".list .aside bdi:first-child")).to_have_text([each["item_id"] for each in best])
        stories.nth(1).locator("summary").press("Enter")
        history, distribution = (traces(figure(stories.nth(1), name)) for name in ("History", "Distribution"))
        assert history[0]["y"][-1] == pytest.approx(overrated[1]["raw_mean"], abs=1e-4)
        assert distribution[1]["y"] == pytest.approx(overrated[1]["distribution"], abs=1e-5)

        assert max(traces(figure(page, "Strength of herding"))[0]["y"]) > 0
        assert np.shape(traces(figure(page, "Which ratings"))[0]["z"]) == (5, 5)
        for curve in traces(figure(page, "Figure 6")):
            gaps = [abs(each["raw_mean"] - each["score"]) for each in scores if each["category"] == curve["name"]]
            assert curve["x"][50] == pytest.approx(np.median(gaps), abs=1e-4)
        one, other, _ = (trace["y"][-1] for trace in traces(figure(page, "Figure 7")))
        assert abs(one - other) > 0.1
        one, other = (trace["y"] for trace in traces(figure(page, "Figure 8")))
        assert abs(one[-1] - other[-1]) > 0.09 * max(one[0], other[0])
        drawn = page.locator(".chart:has(.main-svg)")
        assert drawn.locator(".ytitle").count() == drawn.locator(".xtitle").count() == drawn.count() > 6


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Of independent raters in 40 categories with long names. One item is bombed, and one rating repeated."""
    folder, random = tmp_path_factory.mktemp("plain"), np.random.default_rng(3)
    rows = [
        (f"rater-{user}", f"{item}{HOSTILE}", 0.5 + 0.5 * random.binomial(9, quality), f"{item % 40}{HOSTILE}", time)
        for item, quality in enumerate(random.uniform(0.3, 0.9, 3000))
        for user, time in enumerate(START + random.integers(0, 300 * DAY, 1 + item % 12))
    ]
    rows += [(f"rater-fan{n}", "bombed", 5 - n % 3 / 2, "", START + n * DAY) for n in [0, *range(90)]]
    rows += [(f"rater-foe{n}", "bombed", 0.5, "", START + 91 * DAY + n) for n in range(30)]
    write(folder / "plain.csv", "user_id item_id rating category timestamp", rows)
    run(folder, "report", "plain.csv", "--scale", "0.5:5:0.5")
    return folder / "report.html"


@in_each_browser
def test_independent_raters_and_a_campaign_on_a_phone(browser, plain):
    assert "rater-" not in plain.read_text("utf-8")
    assert plain.stat().st_size < 6e6
    with visit(browser, plain.as_uri(), PHONE) as page:
        expect(page.locator("h1")).to_contain_text("cannot tell")
        expect(page.locator(".headline")).to_contain_text("all 19,620 ratings. The file gave 19,621 rows")
        expect(page.locator(".story").first).to_contain_text(HOSTILE)
        expect(page.locator("main")).to_contain_text("24 of the 41 categories")
        expect(page.get_by_text("overrated through herding")).to_have_count(0)
        expect(page.locator("tr", has_text="bombed").locator("[data-heading=Newcomers]")).to_have_text("100%")
        assert len(traces(figure(page, "Figure 6"))) == 8
        assert figure(page, "Figure 6").locator(".nsewdrag").bounding_box()["height"] > 180
        assert cut_off(page) == []


def test_paper_gets_every_chart_whole_and_the_row_charts_need_no_background(browser, plain):
    with visit(browser, plain.as_uri()) as page:
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        expect(page.locator(".chart:not(:has(.main-svg[viewBox]))")).to_have_count(0)
        assert page.locator(".dumbbell circle.score").count() == page.locator(".dumbbell").count() == 20


@pytest.mark.browsers
@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_reports_are_accessible_and_fit(browser, herded, plain, size):
    for report in herded / "report.html", plain:
        with visit(browser, report.as_uri(), size) as page:
            settle(page)
            assert (barriers(page), cut_off(page)) == ([], [])


def few(count, items, timed=True):
    return [
        (user, user % items, 1 + user**2 % 7 % 5, START + user * 3600 if timed else "", "") for user in range(count)
    ]


@pytest.mark.parametrize(
    ("rows", "model", "said", "unsaid"),
    [
        (few(30, 3), "heard", ["too few ratings to test"], ["No clear sign", "Figure 7"]),
        (few(3000, 30, timed=False), "heard", ["have no times", "would settle it"], ["No clear sign", "swayed"]),
        ([("ann", "kettle", "", "", "true")], "heard", ["No item has a score"], ["Figure 6"]),
        (few(90, 3), "img", ["does not look for herding", "is the raw mean"], ["Flattered", "Figure 6", "Figure 7"]),
        (few(3000, 30), "heard-paper", ["assumes herding", "toward mid-scale"], ["luck", "through herding"]),
    ],
    ids=["30 ratings", "no times", "all withdrawn", "img", "heard-paper"],
)
def test_it_says_no_more_than_it_knows(browser, tmp_path, rows, model, said, unsaid):
    write(tmp_path / "few.csv", "user_id item_id rating timestamp deleted", rows)
    run(tmp_path, "report", "few.csv", "--model", model)
    with visit(browser, (tmp_path / "report.html").as_uri()) as page:
        text = page.inner_text("main")
    assert [words for words in said + unsaid if words in text] == said
