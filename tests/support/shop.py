"""A site from short descriptions of its events, by way of the real decoder. Times are seconds from START."""

from herdless.engine.site import Site
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from tests.support.events import columns

START = 1_600_000_000
HOUR, DAY = 3600, 86_400


def shop(ratings=(), choices=(), catalog=(), impressions=()):
    """Ratings are (user, item, stars, second), choices (user, item, second[, kind]), and impressions
    (user, list id, items, second). Any may be a dict instead, as catalogue events are."""

    def events(kind, rows, *names):
        dicts = [row if isinstance(row, dict) else dict(zip(names, row, strict=False)) for row in rows]
        return columns(kind, [{"timestamp": START + row.get("second", 0)} | row for row in dicts])

    return Site(
        ScoringSettings(),
        events("ratings", ratings, "user_id", "item_id", "rating", "second"),
        events("choices", choices, "user_id", "item_id", "second", "kind"),
        events("catalog", catalog),
        events("impressions", impressions, "user_id", "recommendation_id", "items", "second"),
    )


def lists_of(site, **settings):
    return {record.user_id: record for record in site.recommendations(RecommendingSettings(**settings))}


def ids(record):
    return [item.item_id for item in record.items]
