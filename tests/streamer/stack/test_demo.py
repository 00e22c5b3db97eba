import re
import signal
from itertools import islice

import numpy as np
import pytest

from herdless.cli.options import environment
from herdless.engine.site import Site
from herdless.events.batches import Choices, Ratings
from herdless.settings.scoring import ScoringSettings
from herdless.stack.demo.marketplace import FIRST_BURST, Marketplace
from herdless.stack.demo.replay import replay
from herdless.stack.demo.ticker import Ticker
from herdless.stack.ports import free_port
from tests.support.commands import herdless

needs_servers = pytest.mark.usefixtures("kafka", "redis_server")


@pytest.mark.parametrize("seed", [0, 1])
def test_the_marketplace_shows_herding_and_one_burst(seed):
    (catalog, past), *moments = islice(Marketplace(seed).steps(), FIRST_BURST + 1)
    live = [events for moment in moments for events in moment]
    ratings = Ratings.concatenate([past, *(events for events in live if isinstance(events, Ratings))])
    choices = Choices.concatenate([events for events in live if isinstance(events, Choices)])
    site = Site(ScoringSettings(), ratings, choices, catalog)
    assert [model.corrected for model in site.models] == [True] * 4
    assert [(alert.mean < 1.5, alert.historical) for alert in site.alerts()] == [(True, False)]


@pytest.mark.parametrize("steps", [1, 7, 100_000])
def test_a_replay_sends_every_rating_once_in_time_order(steps):
    catalog, ratings = next(Marketplace().steps())
    ratings = ratings.take(slice(0, 3000))
    first, *rest = replay(ratings, catalog, steps)
    assert first[0] is catalog and len(rest) <= steps
    assert np.array_equal(np.concatenate([part.time for (part,) in rest]), np.sort(ratings.time))


def test_the_ticker_keeps_titles_as_text_and_says_nothing_twice():
    numbers = {"raw_mean": 4.5, "score": 4.0, "score_low": 3.5, "score_high": 4.4, "herding_adjustment": -0.25}
    score = {"item_id": "a", "title": "Kettle\x1b[2J\n", "count": 9, **numbers}
    ticker = Ticker()
    ticker.add("scores", score)
    (line,) = ticker.lines()
    assert line.isprintable() and re.search(r"Kettle.* 9 ratings +raw 4.50 +score 4.00 .*-0.25", line)
    ticker.add("scores", score)
    assert ticker.lines() == []
    ticker.add("scores", score | {"count": 10})
    assert len(ticker.lines()) == 1


@needs_servers
@pytest.mark.stack
def test_the_demo_finds_herding_ignores_a_real_deployment_and_cleans_up(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    real = {"HERDLESS_KAFKA": f"127.0.0.1:{free_port()}", "HERDLESS_PREFIX": "real", "HERDLESS_SCALE": "0:1"}
    with herdless(tmp_path, "demo", TMPDIR=str(temporary), **real) as demo:
        demo.wait_for("Dashboard: http://127.0.0.1:")
        demo.wait_for("herding found")
        demo.wait_for(" ratings   raw ")
        assert demo.end(signal.SIGINT) == 0
    assert re.search(r"\d+ ratings +raw", demo.output)
    assert not list(temporary.iterdir())


def test_the_demo_replays_a_file_on_its_own_scale(site, tmp_path):
    (tmp_path / "ratings.csv").write_text("user_id,item_id,rating\nann,kettle,10\nbob,kettle,7\n")
    with herdless(
        tmp_path, "demo", "ratings.csv", "--scale", "0:10", "--external", **environment(site.connection)
    ) as demo:
        demo.wait_for("2 ratings   raw 8.50")


@pytest.mark.stack
@needs_servers
def test_seconds_ends_the_demo(tmp_path):
    with herdless(tmp_path, "demo", "--seconds", "1") as demo:
        assert demo.process.wait(120) == 0


@pytest.mark.parametrize(("flag", "value", "needs"), [("--prefix", "shop", "--external"), ("--scale", "0:10", "FILE")])
def test_a_flag_that_would_be_ignored_is_refused(tmp_path, flag, value, needs):
    with herdless(tmp_path, "demo", flag, value) as demo:
        assert demo.process.wait(60) == 2
    assert flag in demo.output and needs in demo.output
