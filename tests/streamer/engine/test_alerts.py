import numpy as np

from herdless.engine.site import Site
from herdless.events.batches import Ratings
from herdless.events.limits import SECOND
from herdless.events.texts import Texts
from herdless.settings.scoring import ScoringSettings

NEW_YEAR_2024 = 1_704_067_200 * SECOND
PAST = [4, 3] * 50 + [0] * 30 + [4, 3] * 100
"""Levels from a file without times. Its run of low ratings may be no more than the way that the file was sorted."""


def alerts_after(live):
    levels = np.array(PAST + live, np.uint8)
    times = np.append(np.arange(1, len(PAST) + 1), NEW_YEAR_2024 + 60 * SECOND * np.arange(len(live)))
    users, items = Texts.of([f"u{row}" for row in range(len(levels))]), Texts.of(["kettle"] * len(levels))
    return Site(ScoringSettings(), Ratings(users, items, Texts.absent(len(levels)), times, levels)).alerts()


def test_a_live_burst_is_found_after_a_backfill_without_times():
    [alert] = alerts_after([0] * 25)
    assert (alert.item_id, alert.start, alert.histogram) == ("kettle", "2024-01-01T00:00:00.000000Z", [25, 0, 0, 0, 0])


def test_ratings_without_times_make_no_burst():
    assert alerts_after([]) == alerts_after([4, 3]) == []


def test_an_items_alerts_do_not_depend_on_whether_other_items_have_times():
    def alerts_with(others):
        levels = np.array([*PAST, 4] + [4] * others, np.uint8)
        # Times before 1970 are real ones, but the kettle's latest rating has none.
        times = np.array([*range(-len(PAST), 0), 1] + [NEW_YEAR_2024] * others)
        users = Texts.of([f"u{row}" for row in range(len(levels))])
        items = Texts.of(["kettle"] * (len(PAST) + 1) + ["lamp"] * others)
        found = Site(ScoringSettings(), Ratings(users, items, Texts.absent(len(levels)), times, levels)).alerts()
        return [alert.key for alert in found]

    assert alerts_with(1) == alerts_with(0)
