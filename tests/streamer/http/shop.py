"""The events of the shop that the tests' worker serves, beside its simulated ratings."""

from contextlib import contextmanager

from tests.support.browser import HOSTILE
from tests.support.site import LiveSite

ODD_IDS = [
    "a/b",
    "a/score",
    "/",
    "%2F",
    "100%",
    "a b+c",
    "?x=1#y",
    "line\nbreak",
    "日本語🙂",
    "-",
    "..",
    "007",
    HOSTILE,
]
DAY = 86_400
START = 1_600_000_000

CATALOG = [
    {"item_id": "kettle", "title": "Steel kettle", "category": "Kitchen"},
    {"item_id": "toaster", "title": "Steel toaster", "category": "Kitchen|Electric", "tags": ["sale"]},
    {"item_id": "whisk", "title": "Balloon whisk", "category": "Kitchen"},
    {"item_id": "unrated", "title": "Steel nothing", "category": "Empty"},
    {"item_id": "sold out", "available": False},
    {"item_id": "gone", "deleted": True},
    {"item_id": "bombed", "title": HOSTILE, "category": "c0"},
    {"item_id": HOSTILE, "title": HOSTILE, "category": HOSTILE},
]


def _ratings(item, **given):
    return [
        {"user_id": user, "item_id": item, "rating": rating, "timestamp": START + DAY * day}
        for day, (user, rating) in enumerate(given.items())
    ]


RATINGS = [
    *_ratings("kettle", ann=5, bob=3, cy=5, di=4),
    *_ratings("toaster", bob=2, cy=3),
    *_ratings("whisk", bob=4),
    *(r for item in ("sold out", "gone") for r in _ratings(item, **{f"early{number}": 5 for number in range(60)})),
    *_ratings("bombed", **{f"fan{number}": 5 - (number % 5 == 0) for number in range(150)}),
    *({"user_id": f"foe{n}", "item_id": "bombed", "rating": 1, "timestamp": START + 151 * DAY + n} for n in range(40)),
    *({"user_id": name, "item_id": name, "rating": 2, "timestamp": START} for name in ODD_IDS),
    {"user_id": "ann", "item_id": "kettle", "rating": 17},
]
CHOICES = [{"user_id": "bob", "item_id": "whisk", "event_id": number} for number in range(3)]


@contextmanager
def opened(folder, kafka, redis_server):
    """A settled deployment, with its `worker`."""
    with LiveSite(folder, kafka=kafka.address, redis=redis_server.url) as site:
        site.worker = site.start_worker("--shards", 2)
        site.run("simulate", "ratings", "--out", "herded.csv", "--items", 600, "--categories", 2, "--strength", 0.7)
        site.run("send", "herded.csv")
        for kind, events in ("catalog", CATALOG), ("ratings", RATINGS), ("choices", CHOICES):
            site.produce(kind, events)
        site.settle()
        yield site
