"""What a refit and a list cost on a site of 100,000 items and 10 million users.

    .venv/bin/python -m benchmarks.lists_at_scale

A refit sees only a bounded sample of such a site, so only that sample is made up: users who keep to a few of 50
categories, and choose within each by Zipf's law. Reading it from Redis is not included.
"""

import resource
import time
from dataclasses import dataclass

import numpy as np

from herdless.engine import sampling
from herdless.engine.facts.recent import Recent
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.refit import InMemory, refit_crowd
from herdless.engine.site import Site
from herdless.events.batches import Ratings
from herdless.events.texts import Texts
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.terminal.printing import print_table

ITEMS, CATEGORIES, POPULATION = 100_000, 50, 10_000_000
BATCH, BATCHES, SINGLES = 1000, 10, 200


@dataclass(frozen=True)
class Sampled(InMemory):
    def population(self) -> int:
        return POPULATION


def made_up() -> Site:
    random, events, each = np.random.default_rng(0), sampling.SAMPLE_ENTRIES, ITEMS // CATEGORIES
    weights = random.lognormal(size=sampling.SAMPLE_USERS)
    user = random.choice(len(weights), events, p=weights / weights.sum())
    category = (user + random.geometric(0.6, events)) % CATEGORIES
    item = category * each + (each ** random.random(events)).astype(int)
    names = [str(number) for number in range(max(ITEMS, len(weights)))]
    times = (1_700_000_000 + 10 * np.arange(events)) * 10**6
    levels = random.binomial(4, 0.75, events).astype(np.uint8)
    texts = Texts(user, names), Texts(item, names), Texts(category, names[:CATEGORIES])
    return Site(ScoringSettings(model="bayesian"), Ratings(*texts, times, levels))


def main() -> None:
    site, settings = made_up(), RecommendingSettings()
    source, scale = Sampled(site.activity, site.directory), site.scoring.scale
    del site
    refit_crowd(InMemory(source.activity.take(np.arange(50)), source.directory), scale, settings)  # Loads the kernels.
    began = time.process_time()
    model = refit_crowd(source, scale, settings)
    fitted, recent = time.process_time(), Recent.of_activity(source.activity).newest()
    recommender = Recommender(model, recent, lambda _: source.directory, scale, settings)

    def seconds_each(size: int, repeats: int) -> float:
        batches = [source.activity.take(size * number + np.arange(size)) for number in range(repeats)]
        recommender.recommend(source.activity.take(np.arange(size * repeats)))  # Reads their items' entries.
        began = time.process_time()
        for batch in batches:
            recommender.recommend(batch)
        return (time.process_time() - began) / (size * repeats)

    rows = [
        ["Refit, CPU seconds", fitted - began],
        ["Peak memory with the made-up site, MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000],
        ["Model, MB", len(model.to_bytes()) / 1e6],
        [f"A list among {BATCH:,}, µs", 1e6 * seconds_each(BATCH, BATCHES)],
        ["A list alone, ms", 1e3 * seconds_each(1, SINGLES)],
    ]
    print_table(["", "value"], rows, f"{len(model.items):,} items, {len(source.activity.item):,} sampled ratings")


if __name__ == "__main__":
    main()
