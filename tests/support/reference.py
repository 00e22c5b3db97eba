"""The rules for events, written out one event at a time. It shares no code with the product.

Events are dicts with string ids and timestamps in epoch seconds.
"""

import math
from collections import Counter, defaultdict


class Reference:
    def __init__(self, ratings=(), choices=(), catalog=(), erasures=()):
        erased = defaultdict(lambda: -math.inf)
        for event in erasures:
            erased[event["user_id"]] = max(erased[event["user_id"]], event["timestamp"])

        latest = {}
        for event in ratings:
            pair = event["user_id"], event["item_id"]
            rank = event["timestamp"], math.inf if event.get("deleted") else event["rating"]
            if event["timestamp"] > erased[event["user_id"]]:
                latest[pair] = max(latest.get(pair, rank), rank)
        self.ratings = {pair: rating for pair, (_, rating) in latest.items() if rating != math.inf}
        """By (user, item)."""

        distinct = {
            (event["user_id"], event.get("event_id") or (event["item_id"], event["timestamp"])): event["item_id"]
            for event in choices
            if event["timestamp"] > erased[event["user_id"]]
        }
        self.choices = Counter((user, item) for (user, _), item in distinct.items())
        """How often, by (user, item)."""

        self.categories = defaultdict(lambda: "default", _latest([*ratings, *choices], "category"))
        self.categories.update(_latest(catalog, "category"))
        self.unavailable = {item for item, available in _latest(catalog, "available").items() if not available}

    def histograms(self, values=(1, 2, 3, 4, 5)):
        counts = defaultdict(lambda: [0] * len(values))
        for (_, item), rating in self.ratings.items():
            counts[item][values.index(rating)] += 1
        return dict(counts)

    def seen(self):
        """The items that each user has rated or chosen."""
        items = defaultdict(set)
        for user, item in [*self.ratings, *self.choices]:
            items[user].add(item)
        return dict(items)


def _latest(events, field):
    """At equal times the first in the alphabet, and False before True."""
    stated = [event for event in events if event.get(field) not in (None, "")]
    stated.sort(key=lambda event: event[field], reverse=True)
    stated.sort(key=lambda event: event["timestamp"])
    return {event["item_id"]: event[field] for event in stated}


def messy_events(rng, count, users=200, items=40, days=400):
    """Events of all kinds by name, with edits, withdrawals, repeats and ties in time. `rng` is a random.Random."""

    def common():
        event = {"user_id": f"u{rng.randrange(users)}", "item_id": f"i{int(items * rng.random() ** 2)}"}
        category = {"category": rng.choice(["books", "games|toys", "toys"])} if rng.random() < 0.3 else {}
        return event | category | when()

    def when():
        return {"timestamp": 1_600_000_000 + 86_400 * rng.randrange(days)}

    ratings = [
        common() | ({"deleted": True} if rng.random() < 0.1 else {"rating": rng.randint(1, 5)}) for _ in range(count)
    ]
    choices = [common() | ({"event_id": f"e{n}"} if n % 2 else {}) for n in range(count // 4)]
    statements = [{"category": "garden"}, {"category": "books|games"}, {"available": False}, {"available": True}]
    return {
        "ratings": ratings + rng.sample(ratings, count // 10),
        "choices": choices + rng.sample(choices, count // 20),
        "catalog": [
            {"item_id": f"i{rng.randrange(items)}"} | rng.choice(statements) | when() for _ in range(items // 2)
        ],
        "erasures": [{"user_id": f"u{rng.randrange(users)}"} | when() for _ in range(users // 10)],
    }
