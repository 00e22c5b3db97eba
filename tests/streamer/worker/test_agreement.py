"""Workers that are set up wrongly must show, and must not change the results."""

import signal
import urllib.request

import pytest

from herdless.worker.refusing import STREAK, RefusalStreaks
from tests.support.servers import wait_until

pytestmark = pytest.mark.service


def metrics(worker):
    with urllib.request.urlopen(f"{worker.url}/metrics", timeout=60) as response:
        return response.read().decode()


def test_a_workers_other_settings_show_and_take_over_only_when_the_first_worker_has_gone(site):
    def in_use():
        models, lists = site.latest("models").values(), site.latest("recommendations").values()
        return {model["name"] for model in models}, {each["policy"] for each in lists}

    first = site.start_worker("--shards", 2)
    second = site.start_worker("--model", "bayesian", "--policy", "popular")
    site.produce("ratings", [{"user_id": f"u{n}", "item_id": f"i{n % 7}", "rating": 4} for n in range(40)])
    site.produce("catalog", [b"not json"] * 3 * STREAK)
    status = site.run("status", "--wait").stdout
    assert in_use() == ({"heard"}, {"crowd"})
    assert "ignores its --model bayesian, --policy popular" in status
    assert "is refusing all catalog" in status
    assert "herdless_settings_overruled 1.0" in metrics(second)
    assert 'herdless_refusing_all{kind="catalog"} 1.0' in metrics(first) + metrics(second)

    first.end(signal.SIGTERM)
    site.settle()
    assert in_use() == ({"bayesian"}, {"popular"})
    wait_until(lambda: "herdless_settings_overruled 0.0" in metrics(second), "the metric")


def test_one_accepted_event_ends_a_streak_of_refusals():
    streaks = RefusalStreaks()
    assert streaks.kinds({"ratings": 0}, {"ratings": STREAK - 1}) == []
    assert streaks.kinds({"ratings": 0}, {"ratings": STREAK}) == ["ratings"]
    assert streaks.kinds({"ratings": 1}, {"ratings": 5 * STREAK}) == []
    assert streaks.kinds({"ratings": 1, "choices": 9}, {"ratings": 6 * STREAK}) == ["ratings"]
