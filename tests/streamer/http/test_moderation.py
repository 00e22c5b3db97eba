"""The queue, a campaign's raters and verdicts, by the API and the command line."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

from herdless.admin.moderation import queue, verdicts
from herdless.admin.moderation.cases import find_campaign, read_case
from herdless.errors import UnreachableError
from herdless.events.texts import keys_of
from tests.streamer.http.serving import Client, serving
from tests.streamer.http.shop import DAY, START
from tests.support.servers import wait_until
from tests.support.site import LiveSite

JSON = {"Content-Type": "application/json"}
TOKEN = {"Authorization": "Bearer s3cret"}


def ratings(item, users, stars, first, gap):
    return [
        {"user_id": user, "item_id": item, "rating": stars[at % len(stars)], "timestamp": START + first + gap * at}
        for at, user in enumerate(users)
    ]


def named(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


@pytest.fixture(scope="module")
def moderated(tmp_path_factory, kafka, redis_server):
    """Thirty foes bomb the kettle, and ten of them the toaster a day later. The whisk is bombed twice."""
    events = [
        *(
            each
            for item in ("kettle", "toaster", "whisk")
            for each in ratings(item, named("fan", 90), [5, 4, 5], 0, DAY)
        ),
        *ratings("kettle", named("foe", 30), [1], 100 * DAY, 60),
        *ratings("toaster", [*named("foe", 10), *named("other", 10)], [1], 101 * DAY, 60),
        *ratings("whisk", named("early", 20), [1], 40 * DAY + 60, 60),
        *ratings("whisk", named("late", 20), [1], 95 * DAY, 60),
    ]
    with LiveSite(tmp_path_factory.mktemp("moderated"), kafka=kafka.address, redis=redis_server.url) as site:
        site.api = Client(site.start_worker("--shards", 1).url)
        site.produce("ratings", events)
        site.settle()
        wait_until(lambda: site.api.get("/v1/status")["fitted"], "the models")
        yield site


def alert_of(api, item):
    return api.get("/v1/alerts", item_id=item)["alerts"][0]


def verdict_on(alert, verdict, **changes):
    return json.dumps({name: alert[name] for name in ("item_id", "start", "end")} | {"verdict": verdict} | changes)


def test_the_queue_is_paged_latest_first_and_names_no_user(moderated, monkeypatch):
    whole = moderated.api.get("/v1/alerts")
    assert [(each["item_id"], each["count"], each["newcomers"], each["first"]) for each in whole["alerts"]] == [
        ("toaster", 20, 10, 91),
        ("kettle", 30, 30, 91),
        ("whisk", 20, 20, 111),
        ("whisk", 20, 20, 42),
    ]
    assert "foe" not in json.dumps([whole, moderated.latest("alerts")])
    monkeypatch.setattr(queue, "RATINGS_AT_ONCE", 1)
    tables = moderated.tables()
    page = queue.QueueReader(tables, tables.fits.scores()).read(None, None, count=2, offset=1)
    assert (page.total, [each.score_with for each in page.alerts]) == (
        4,
        [a["score_with"] for a in whole["alerts"][1:3]],
    )


def test_asking_for_the_queue_again_reads_no_log(moderated, monkeypatch):
    tables = moderated.tables()
    reader = queue.QueueReader(tables, tables.fits.scores())
    first = reader.read(None, None, 20).alerts
    monkeypatch.delattr(type(tables), "logs")
    again = reader.read(None, None, 20).alerts
    assert len(first) == 4
    assert [replace(alert, version=0) for alert in again] == [replace(alert, version=0) for alert in first]


def test_a_campaigns_raters_with_their_newness_and_other_campaigns(moderated):
    veteran, newcomer = moderated.api.get("/v1/items/toaster/campaign", offset=9, count=2)["ratings"]
    facts = ["user_id", "rating", "earlier_ratings", "ratings", "other_campaigns"]
    assert [[each[name] for name in facts] for each in (veteran, newcomer)] == [
        ["foe9", 1, 1, 2, 1],
        ["other0", 1, 0, 1, 0],
    ]
    assert [each["item_id"] for each in veteran["campaigns"]] == ["kettle"]
    assert moderated.api.get("/v1/items/toaster/campaign", offset=20)["ratings"] == []
    assert "has 2 campaigns; give the start" in moderated.api.ask("/v1/items/whisk/campaign").json["message"]


def test_an_erased_rater_never_shows_even_while_the_items_log_has_them(moderated):
    tables = moderated.tables()
    before = find_campaign(tables, tables.fits.scores(), "toaster", None)
    moderated.produce("erasures", [{"user_id": "other3"}])
    wait_until(lambda: not tables.users(keys_of(["other3"])).activity().lengths.any(), "the erasure")
    assert np.isin(keys_of(["other3"]), before.ratings.user)
    shown = [each.user_id for each in read_case(tables, before, 100).ratings]
    assert sorted(shown) == sorted({*named("foe", 10), *named("other", 10)} - {"other3"})


def test_each_verdict_gives_the_score_that_was_promised_and_a_grown_campaign_is_open_again(moderated):
    api = moderated.api
    alert = alert_of(api, "kettle")
    assert alert["score_with"] < alert["score"] < alert["score_without"]

    def decided(verdict, state):
        sent = api.ask("/v1/verdicts", verdict_on(alert, verdict), JSON)
        assert (sent.status, sent.json["verdict"]) == (200, verdict)
        wait_until(lambda: api.get("/v1/alerts", item_id="kettle", state=state)["alerts"], f"the state {state}")
        score = api.get("/v1/items/kettle/score")
        assert (score["count"], score["score"]) == (120, alert_of(api, "kettle")["score"])
        return score["score"]

    outcomes = [decided("genuine", "genuine"), decided("undo", "open"), decided("fake", "fake")]
    assert outcomes == pytest.approx([alert["score_with"], alert["score"], alert["score_without"]], abs=0.005)
    moderated.produce("ratings", ratings("kettle", named("more", 5), [1], 100 * DAY + 1800, 60))
    grown = wait_until(lambda: (now := alert_of(api, "kettle"))["count"] == 35 and now, "the campaign to grow")
    assert (grown["verdict"], grown["judged"]) == (None, 30)


def test_the_command_line_lists_shows_and_decides(moderated):
    early = moderated.api.get("/v1/alerts", item_id="whisk")["alerts"][-1]
    assert f"{early['score_without']:.2f}" in moderated.run("moderate").stdout
    assert "early19" in moderated.run("moderate", "whisk", "--start", early["start"]).stdout
    assert early["start"] in moderated.run("moderate", "whisk", "--verdict", "fake", status=2).stderr
    assert (
        "Sent: fake, for 20"
        in moderated.run("moderate", "whisk", "--start", early["start"], "--verdict", "fake").stdout
    )
    wait_until(lambda: moderated.api.get("/v1/alerts", item_id="whisk", state="fake")["total"] == 1, "the verdict")


def test_a_verdict_that_would_do_nothing_or_too_much_is_refused(moderated):
    alert, before = alert_of(moderated.api, "toaster"), len(moderated.records("verdicts"))
    for changes, status, cause in [
        ({"item_id": "nothing"}, 404, "has no campaign"),
        ({"start": "2001-01-01"}, 404, alert["start"]),
        ({"start": "yesterday"}, 400, "not a time"),
        ({"end": "2001-01-01"}, 400, "before `start`"),
        ({"end": "9999-01-01"}, 400, "in the future"),
        ({"verdict": "spam"}, 400, "`fake`, `genuine` or `undo`"),
    ]:
        reply = moderated.api.ask("/v1/verdicts", json.dumps(json.loads(verdict_on(alert, "fake")) | changes), JSON)
        assert (reply.status, cause in reply.json["message"]) == (status, True), reply.text
    assert len(moderated.records("verdicts")) == before


@pytest.mark.parametrize(
    ("http", "headers", "code"),
    [
        ({}, {"Content-Type": "text/plain"}, "not_json"),
        ({}, JSON | {"Sec-Fetch-Site": "same-site"}, "cross_site"),
        ({}, JSON | {"Origin": "http://shop.example"}, "token_required"),
        ({}, JSON | {"X-Forwarded-For": "192.0.2.1"}, "token_required"),
        ({}, JSON | {"Host": "192.0.2.1"}, "token_required"),
        ({"http_names": "proxy"}, JSON | {"Host": "proxy"}, "token_required"),
        ({"http_host": "0.0.0.0", "private_network": True}, JSON, "token_required"),
        ({"http_token": "s3cret"}, JSON, "unauthorized"),
        ({"http_token": "s3cret"}, JSON | TOKEN | {"Sec-Fetch-Site": "cross-site"}, "cross_site"),
        ({"http_token": "s3cret"}, TOKEN | {"Content-Type": "application/x-www-form-urlencoded"}, "not_json"),
        # These pass the gate, and then find no tables.
        ({}, JSON, "unavailable"),
        ({"http_host": "0.0.0.0", "http_token": "s3cret"}, JSON | TOKEN | {"Via": "1.1 proxy"}, "unavailable"),
    ],
)
def test_who_may_write(vacant, http, headers, code):
    alert = {"item_id": "kettle", "start": "2020-01-01", "end": "2020-01-02"}
    with serving(vacant, **http) as api:
        assert api.ask("/v1/verdicts", verdict_on(alert, "fake"), headers).json["error"] == code
        assert api.ask("/v1/verdicts", headers=headers | TOKEN).status in (403, 405)


def test_without_kafka_a_verdict_is_refused_and_reading_goes_on(moderated, monkeypatch):
    def unreachable(*_):
        raise UnreachableError("Kafka does not answer")

    monkeypatch.setattr(verdicts, "send_events", unreachable)
    with serving(moderated.connection) as api:
        reply = api.wait_until_ready().ask("/v1/verdicts", verdict_on(alert_of(api, "toaster"), "fake"), JSON)
        assert (reply.status, reply.json["message"]) == (
            503,
            "the verdict may not have been sent: Kafka does not answer",
        )
        assert alert_of(api, "toaster")["verdict"] is None
