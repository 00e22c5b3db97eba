"""A small site with two camps: even users like even items, and odd users odd ones."""

import numpy as np

from herdless.engine.site import Site
from herdless.events.batches import Catalog, Choices, Ratings
from herdless.events.texts import Texts
from herdless.settings.scoring import ScoringSettings


def category_of(item):
    number = int(item)
    return f"c{number % 6}" + (f"|c{(number + 2) % 6}" if number % 5 == 0 else "")


def shoppers(users=200, items=120):
    """Ratings as (user, item, stars, second) and choices as (user, item, second, echoed)."""
    random, ratings, choices = np.random.default_rng(0), [], []
    for user in range(users):
        liked = np.arange(items) % 2 == user % 2
        chance = np.where(liked, 10, 1) / (5 + np.arange(items))
        for item in random.choice(items, 12, replace=False, p=chance / chance.sum()):
            second, kind = int(random.integers(10**5)), random.random()
            if kind < 0.8:
                ratings.append((str(user), str(item), int(random.integers(1, 4) + 2 * liked[item]), second))
            if kind > 0.7:
                choices += [(str(user), str(item), second - k, False) for k in range(random.integers(1, 3))]
    return ratings, choices


def site_of(ratings, choices=(), catalog=()):
    """`catalog` has (item, category, second)."""

    def texts(rows, column, read=str):
        return Texts.of([read(row[column]) for row in rows])

    def times(rows, column):
        return np.array([(1_600_000_000 + row[column]) * 10**6 for row in rows], np.int64)

    def about(rows):
        return texts(rows, 0), texts(rows, 1), texts(rows, 1, category_of)

    echoed, listed = np.array([row[3] for row in choices], bool), np.ones(len(catalog), np.int8)
    return Site(
        ScoringSettings(),
        Ratings(*about(ratings), times(ratings, 3), np.array([row[2] - 1 for row in ratings], np.uint8)),
        Choices(*about(choices), times(choices, 2), Texts.absent(len(choices)), echoed),
        Catalog(texts(catalog, 0), texts(catalog, 1), times(catalog, 2), Texts.absent(len(catalog)), listed),
    )
