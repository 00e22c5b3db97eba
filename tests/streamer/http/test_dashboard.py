"""The dashboard, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.streamer.http.serving import new_tables, serving
from tests.support.browser import HOSTILE, chromium, figure, traces, visit


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def test_from_a_search_to_an_items_what_if(browser, api):
    with visit(browser, f"{api.url}/") as page:
        expect(page.locator("tbody tr")).to_have_count(50)
        expect(page.locator(".tile", has_text="Dead letters").locator("strong")).to_have_text("1")
        page.get_by_label("Search").fill("steel")
        expect(page.locator("tbody a")).to_have_text(["Steel kettle", "Steel toaster"])
        page.get_by_role("link", name="Steel kettle").click()
        score = api.get("/v1/items/kettle/score")["score"]
        expect(page.locator(".lead")).to_contain_text(f"Its 4 ratings average 4.25, and it scores {score:.2f}")
        assert traces(figure(page, "History"))[0]["y"] == [5, 4, 4.3333, 4.25]
        assert traces(figure(page, "Distribution"))[0]["y"] == [0, 0, 0.25, 0.25, 0.5]
        page.get_by_label("Ratings of").select_option("1")
        page.get_by_label("What if I add").fill("6")
        expect(page.locator(".outlook")).to_contain_text(
            "Adding 6 ratings of 1 would move its average from 4.25 to 2.30"
        )
        assert traces(page.locator(".outlook + .chart"))[-1]["y"][0] == pytest.approx(2.3)
        page.go_back()
        expect(page.locator("tbody a")).to_have_count(2)

        page.get_by_label("Search").fill("")
        page.get_by_label("Category").fill("kitchen")
        expect(page.locator(".empty")).to_contain_text("try 'Kitchen'")
        page.get_by_label("Category").fill("")
        page.get_by_label("Order").select_option("overrated")
        expect(page.locator("main")).to_contain_text("Among items with 20 ratings or more")
        worst = api.items("/v1/top", by="overrated")[0]
        expect(page.locator("tbody a").first).to_have_text(worst["title"] or worst["item_id"])
        page.locator("tbody a").first.click()
        expect(page.locator(".lead")).to_contain_text(f"{-worst['herding_adjustment']:.2f} lower because earlier")
        raw, score, *parts = re.findall(r"(\d\.\d\d)( lower| higher)?", page.inner_text(".lead"))
        moves = [float(size) * (-1 if way == " lower" else 1) for size, way in parts]
        assert float(raw[0]) + sum(moves) == pytest.approx(float(score[0]))


def test_models_alerts_and_users_keep_hostile_text_as_text(browser, api):
    with visit(browser, f"{api.url}/#models") as page:
        herded = page.locator(".model", has_text="Raters follow the crowd").first
        [model] = api.get("/v1/models", category=herded.locator("bdi").inner_text())["models"]
        assert traces(figure(herded, "Strength"))[0]["y"] == model["f"]
        assert traces(figure(herded, "Which ratings"))[0]["z"] == model["theta"]
        expect(page.locator(".model", has_text=HOSTILE)).to_contain_text("No evidence of herdingThere are too few")

        page.get_by_role("link", name="Alerts").click()
        page.get_by_role("link", name=HOSTILE).click()
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect(page.locator(".card", has_text="Score with them")).to_be_visible()

        page.get_by_role("link", name="Users").click()
        for user, note in ("..", "1 rating and 0 choices"), (HOSTILE, HOSTILE), ("stranger", "the crowd's best"):
            page.get_by_label("User id").fill(user)
            button = page.get_by_role("button", name="Show").element_handle()
            button.click()
            # The last user's page may hold the same text, so wait until it has been replaced, form and all.
            button.wait_for_element_state("hidden")
            expect(page.locator("main")).to_contain_text(note)
        expect(page.locator("tbody tr")).to_have_count(10)
        assert page.title() == "herdless"


def test_the_token_an_outage_and_the_empty_states(browser, vacant):
    with serving(vacant, http_token="s3cret") as api, visit(browser, f"{api.url}/") as page:
        for token, answer in ("wrong", "That token was refused"), ("s3cret", "Redis has no tables"):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Open").click()
            expect(page.get_by_role("alert")).to_contain_text(answer)
        new_tables(vacant)
        expect(page.locator("main")).to_contain_text("No ratings yet")
        expect(page.get_by_role("alert")).to_contain_text("No worker is reading events")
        assert "s3cret" not in page.url + page.content()
        for place, text in [
            ("models", "No model has been fitted"),
            ("alerts", "No bursts"),
            ("user?id=ann", "nothing new to offer"),
            ("item?id=gone", "No item “gone” has a rating"),
            ("constructor", "No ratings yet"),
        ]:
            page.goto(f"{api.url}/#{place}")
            expect(page.locator("main")).to_contain_text(text)
