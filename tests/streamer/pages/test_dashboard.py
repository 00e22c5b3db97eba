"""The dashboard in a real browser, on a worker that is sent more events as the tests go."""

import json
import re
import secrets
import signal
import threading
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import psutil
import pytest
from playwright.sync_api import expect

from tests.streamer.http import shop
from tests.streamer.http.serving import Client, new_tables, serving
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
from tests.support.nginx import proxying
from tests.support.servers import wait_until

TOKEN = "s3cret"
PAGES = [
    "items",
    "item?id=bombed&add=5",
    "alerts",
    "campaign?id=bombed",
    "models",
    "user",
    "user?id=bob",
    "item?id=unrated",
    "item?id=Nope",
    "models?id=Nope",
]

main_path = pytest.mark.parametrize(
    ("browser", "proxied"),
    [
        ("chromium", False),
        pytest.param("chromium", True, marks=pytest.mark.browsers),
        pytest.param("firefox", False, marks=pytest.mark.browsers),
    ],
    indirect=["browser"],
)


@pytest.fixture(scope="module")
def live(tmp_path_factory, kafka, redis_server):
    with shop.opened(tmp_path_factory.mktemp("shop"), kafka, redis_server) as site:
        site.api = Client(site.worker.url)
        wait_until(lambda: site.api.get("/v1/status")["fitted"], "the models")
        yield site


@pytest.fixture
def proxied():
    return False


@pytest.fixture
def dashboard(browser, live, proxied, tmp_path):
    """Opens an address: on the worker itself, or under a path of nginx and with a token."""
    with ExitStack() as servers:
        url = live.worker.url
        if proxied:
            guarded = servers.enter_context(serving(live.connection, http_token=TOKEN)).wait_until_ready()
            url = servers.enter_context(proxying(tmp_path, guarded.url))

        @contextmanager
        def opened(place="", size=DESKTOP, **options):
            with visit(browser, f"{url}/#{place}", size, **options) as page:
                if proxied:
                    sign_in(page, TOKEN)
                yield page

        yield opened


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_label("Token").press("Enter")


def go(page, place):
    page.evaluate("place => { location.hash = place }", place)


def rate(live, item, count, rating=4):
    live.produce(
        "ratings", [{"user_id": secrets.token_hex(6), "item_id": item, "rating": rating} for _ in range(count)]
    )


@main_path
def test_from_a_search_to_a_what_if_and_all_of_it_again_from_the_address(dashboard, live):
    with dashboard() as page:
        expect(page.locator("tbody tr")).to_have_count(50)
        expect(page.locator(".tile", has_text="Dead letters").locator("strong")).to_have_text("1")
        page.get_by_label("Search").fill("steel")
        page.get_by_label("Category").select_option("Kitchen")
        page.get_by_label("Order").select_option("overrated")
        page.reload()
        expect(page.locator("tbody a")).to_have_count(2)
        expect(page).to_have_title("“steel”, Kitchen, Most overrated through herding · herdless")

        page.get_by_role("link", name="Steel kettle").click()
        score = live.api.get("/v1/items/kettle/score")["score"]
        expect(page.locator(".lead")).to_contain_text(f"Its 4 ratings average 4.25, and it scores {score:.2f}")
        assert traces(figure(page, "History"))[0]["y"] == [5, 4, 4.3333, 4.25]
        assert traces(figure(page, "Distribution"))[0]["y"] == [0, 0, 0.25, 0.25, 0.5]
        page.get_by_label("Ratings of").select_option("1")
        page.get_by_label("What if I add").fill("6")
        page.reload()
        expect(page.locator(".outlook")).to_contain_text(
            "Adding 6 ratings of 1 would move its average from 4.25 to 2.30"
        )
        assert traces(page.locator(".outlook .chart"))[-1]["y"][0] == pytest.approx(2.3)
        expect(page).to_have_title("Steel kettle · herdless")

        for mistake in "-5", "2.5", "2000000":
            page.get_by_label("What if I add").fill(mistake)
            expect(page.locator(".outlook")).to_have_text("“What if I add” takes a whole number from 0 to 1,000,000.")
            page.get_by_label("What if I add").fill("1,000")
        expect(page.locator(".outlook")).to_contain_text("Adding 1,000 ratings")

        page.evaluate("history.back()")
        expect(page.get_by_label("Search")).to_have_value("steel")
        expect(page.get_by_label("Category")).to_have_value("Kitchen")
        expect(page.locator("tbody a")).to_have_count(2)


@main_path
def test_the_keyboard_keeps_its_place_under_live_data_and_after_going_back(dashboard, live):
    with dashboard() as page:
        expect(page.locator("tbody tr")).to_have_count(50)
        page.get_by_label("Order").focus()
        for _ in range(30):
            page.keyboard.press("Tab")
        item = live.api.items("/v1/top", by="count", count=50)[29]
        link, top = page.get_by_role("link", name=item["item_id"], exact=True), page.evaluate("scrollY")
        expect(link).to_be_focused()
        assert top > 0

        rate(live, item["item_id"], 30, round(item["raw_mean"]))
        row = page.locator("tbody tr").nth(29)
        expect(row.locator("[data-heading=Ratings]")).to_have_text(f"{item['count'] + 30:,}")
        expect(row.get_by_role("link")).to_be_focused()
        assert page.evaluate("scrollY") == top

        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(item["item_id"])
        expect(page.locator("main")).to_be_focused()
        assert page.evaluate("scrollY") == 0
        page.evaluate("history.back()")
        expect(link).to_be_focused()
        wait_until(lambda: page.evaluate("scrollY") == top, "the scroll")
        page.reload()
        wait_until(lambda: page.evaluate("scrollY") == top, "the scroll")


@main_path
def test_a_moderator_decides_and_undoes_by_keyboard(dashboard, live):
    [alert] = live.api.get("/v1/alerts", item_id="bombed")["alerts"]
    with dashboard("item?id=bombed") as page:
        expect(page.locator(".lead")).to_contain_text("higher because a campaign of low ratings is held back")
        expect(page.locator("[data-heading=Score]")).to_have_text(page.locator(".tile strong").first.inner_text())
        go(page, "alerts")
        page.get_by_role("link", name=HOSTILE).press("Enter")
        expect(page.locator(".lead")).to_contain_text("40 ratings that average 1.00")
        assert traces(page.locator(".chart"))[-1]["x"][:2] == [150, 190]
        expect(page.locator("tbody tr", has_text="newcomer")).to_have_count(40)
        page.get_by_role("button", name="Fake").focus()
        for verdict, score in ("fake", "score_without"), ("genuine", "score_with"), ("open", "score"):
            page.keyboard.press("Enter")
            expect(page.locator("h1 .badge")).to_have_text(verdict)
            expect(page.get_by_role("status")).to_have_text(f"Done: the score is {alert[score]:.2f}.")
            page.keyboard.press("Tab")
        assert [json.loads(each.value)["verdict"] for each in live.records("verdicts")[-3:]] == [
            "fake",
            "genuine",
            "undo",
        ]
        wait_until(lambda: live.api.get("/v1/alerts", state="open", item_id="bombed")["alerts"], "the queue")


@pytest.mark.browsers
@in_each_browser
def test_another_sites_page_cannot_give_a_verdict(browser, live, tmp_path):
    [alert] = live.api.get("/v1/alerts", item_id="bombed")["alerts"]
    verdict = {name: alert[name] for name in ("item_id", "start", "end")} | {"verdict": "fake"}
    before = len(live.records("verdicts"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        with closing(browser.new_page()) as page:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            outcomes = page.evaluate(
                """([url, body]) => Promise.all(
                    [{ mode: "no-cors" }, { headers: { "Content-Type": "application/json" } }].map((options) =>
                        fetch(url, { method: "POST", body, ...options }).then(({ type }) => type, () => "stopped")))""",
                [f"{live.worker.url}/v1/verdicts", json.dumps(verdict)],
            )
        other.shutdown()
    assert (outcomes, len(live.records("verdicts"))) == (["opaque", "stopped"], before)


@pytest.mark.browsers
def test_through_a_proxy_a_worker_without_a_token_takes_no_verdict(browser, live, tmp_path):
    with proxying(tmp_path, live.worker.url) as url, visit(browser, f"{url}/#campaign?id=bombed") as page:
        page.get_by_role("button", name="Fake").click()
        expect(page.locator(".problem")).to_contain_text("start the worker with --http-token")


def test_a_scores_explanation_adds_up_and_a_list_names_its_filters(dashboard, live):
    with dashboard("items?by=overrated") as page:
        expect(page.locator("main")).to_contain_text("Only items with 20 ratings or more, whose correction")
        page.locator("tbody a").first.click()
        expect(page.locator(".lead")).to_contain_text(
            "lower because earlier ratings seem to have swayed later raters upward"
        )
        raw, score, *parts = re.findall(r"(\d\.\d\d)( lower| higher)?", page.inner_text(".lead"))
        moves = [float(size) * (-1 if way == " lower" else 1) for size, way in parts]
        assert float(raw[0]) + sum(moves) == pytest.approx(float(score[0]))


@main_path
def test_models_and_users_keep_hostile_text_as_text(dashboard, live):
    with dashboard("models") as page:
        expect(page.locator(".lead")).to_have_text(live.api.get("/v1/status")["herding"]["headline"])
        herded = page.locator(".model").first
        [model] = live.api.get("/v1/models", category=herded.locator("h2 bdi").inner_text())["models"]
        assert traces(figure(herded, "Strength"))[0]["y"] == model["f"]
        assert traces(figure(herded, "Which ratings"))[0]["z"] == model["theta"]
        page.get_by_role("link", name=HOSTILE).click()
        expect(page.locator(".model", has_text=HOSTILE)).to_contain_text("too few ratings")

        page.get_by_role("link", name="Users").click()
        page.locator("p", has_text="For example").get_by_role("link").first.click()
        expect(page.locator("main")).to_contain_text("Mean log reward: the mean of")
        for typed, title, text in [
            ("bob ", "bob", "3 ratings and 3 choices"),
            ("..", "..", "1 rating and 0 choices"),
            (HOSTILE, HOSTILE, "1 rating and 0 choices"),
            ("stranger", "stranger", "No user “stranger” has a rating"),
        ]:
            page.get_by_label("User id").fill(typed)
            page.get_by_label("User id").press("Enter")
            expect(page).to_have_title(f"User {title} · herdless")
            expect(page.locator("main")).to_contain_text(text)
        expect(page.locator("tbody tr")).to_have_count(10)


def test_no_address_is_a_dead_end(dashboard):
    with dashboard() as page:
        page.get_by_label("Category").select_option(label="Uncategorised")
        expect(page.locator("tbody")).to_contain_text("a/b")
        for place, text, way_on in [
            ("item?id=Kettle", "No item has this id", "Search the items for it"),
            ("item?id=unrated", "It has no ratings yet, so it scores", "Items"),
            ("models?id=Nope", "There is no category 'Nope'", "Show all categories"),
            ("models?id=Electric", "Electric has no model of its own", "Show its items"),
            ("campaign?id=kettle", "Item 'kettle' has no campaign", "All alerts"),
            ("items?q=zzz", "No rated item matches", "Show all items"),
        ]:
            go(page, place)
            expect(page.locator("main")).to_contain_text(text)
            page.get_by_role("link", name=way_on, exact=True).click()
            expect(page.locator("tbody tr").first).to_be_visible()


def test_on_a_phone_search_comes_first_nothing_is_cut_off_and_a_chart_scrolls(dashboard):
    with dashboard("", PHONE, has_touch=True, is_mobile=True) as page:
        for part in page.get_by_label("Search"), page.locator("[data-heading=Herding]").first:
            expect(part).to_be_in_viewport(ratio=1)
        for place in f"item?{urlencode({'id': HOSTILE})}", "alerts", "campaign?id=bombed", "items", "item?id=bombed":
            go(page, place)
            settle(page)
            assert cut_off(page) == []

        chart = figure(page, "History")
        chart.scroll_into_view_if_needed()
        box, top, touch = chart.bounding_box(), page.evaluate("scrollY"), page.context.new_cdp_session(page)
        for kind, rise in ("touchStart", 0), *(("touchMove", 20 * step) for step in range(1, 5)):
            point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2 - rise}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        wait_until(lambda: page.evaluate("scrollY") > top, "the swipe to scroll", 20)


def test_when_the_worker_stops_answering_nothing_shows_under_another_name(dashboard):
    with dashboard("user?id=bob", PHONE) as page:
        expect(page.locator("main")).to_contain_text("3 ratings and 3 choices")
        page.route("**/v1/**", lambda route: route.abort())
        expect(page.locator(".problem").first).to_contain_text("This is how it stood at")
        page.evaluate("scrollTo(0, 600)")
        expect(page.get_by_role("alert")).to_contain_text("The worker does not answer. Nothing here is newer than")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        go(page, "user?id=ann")
        expect(page.locator(".problem")).to_have_text("The worker does not answer.")
        expect(page.locator("table")).to_have_count(0)
        page.unroute("**/v1/**")
        expect(page.locator("main")).to_contain_text("1 rating and 0 choices")
        expect(page.get_by_role("alert", include_hidden=True)).not_to_contain_text("does not answer")


def test_the_token_an_outage_and_the_empty_states(browser, vacant):
    with serving(vacant, http_token=TOKEN) as api, visit(browser, f"{api.url}/") as page:
        for token, answer in ("wrong", "That token was refused"), (TOKEN, "Redis has no tables"):
            sign_in(page, token)
            expect(page.get_by_role("alert")).to_contain_text(answer)
        new_tables(vacant)
        command = f"herdless send ratings.csv --redis {vacant.redis} --prefix {vacant.prefix}"
        expect(page.locator("code")).to_have_text(command)
        expect(page.get_by_role("alert")).to_contain_text("No worker is reading events")
        assert TOKEN not in page.url + page.content()
        for place, text in [
            ("alerts", "No campaign awaits a verdict"),
            ("campaign?id=gone", "has no campaign"),
            ("items?by=overrated", "No ratings yet"),
            ("user?id=ann", "nothing new to offer"),
            ("models", "No ratings yet"),
            ("item?id=gone", "No item has this id"),
            ("constructor", "No ratings yet"),
        ]:
            go(page, place)
            expect(page.locator("main")).to_contain_text(text)


def test_the_status_decides_what_an_empty_list_and_the_banner_say(dashboard, live):
    status = live.api.get("/v1/status") | {"fitted": False}
    status["workers"] = [{"worker": "w1", "refusing": ["ratings"], "overruled": ["--model bayesian"]}]
    with dashboard("items?by=overrated&category=Empty") as page:
        page.route("**/v1/status", lambda route: route.fulfill(json=status))
        expect(page.locator("main")).to_contain_text("still being fitted")
        for trouble in "w1 refuses all the ratings", "w1 ignores its --model bayesian":
            expect(page.get_by_role("alert")).to_contain_text(trouble)


@pytest.mark.browsers
@pytest.mark.parametrize(("whole", "warning"), [(False, "No worker is reading"), (True, "The worker does not answer")])
def test_a_frozen_worker_is_noticed(dashboard, live, whole, warning):
    processes = [psutil.Process(live.worker.process.pid), *(live.worker.descendants() if whole else [])]
    with dashboard() as page:
        expect(page.locator("tbody tr")).to_have_count(50)
        with ExitStack() as frozen:
            for process in processes:
                process.send_signal(signal.SIGSTOP)
                frozen.callback(process.send_signal, signal.SIGCONT)
            expect(page.get_by_role("alert")).to_contain_text(warning)
        expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()


@pytest.mark.browsers
@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_page_is_accessible_fits_and_has_its_own_title(dashboard, size):
    titles = set()
    with dashboard("user?id=stranger", size) as page:
        settle(page)
        for place in PAGES:
            before = page.title()
            go(page, place)
            expect(page).not_to_have_title(before)
            settle(page)
            assert (place, barriers(page), cut_off(page)) == (place, [], [])
            titles.add(page.title())
    assert len(titles) == len(PAGES)
