from collections import Counter

import numpy as np
import pytest

from herdless.engine import sampling
from herdless.engine.facts.recent import PER_PERSON, Recent
from herdless.engine.recommending.features import DEFAULT_BLEND, FEATURES, linear_blend
from herdless.engine.recommending.learning import better_blend
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings
from herdless_models.ranking.blend import Examples
from tests.support.shop import shop
from tests.support.shoppers import shoppers, site_of


def test_a_tiny_site_keeps_the_default_blend_and_a_larger_one_learns_its_own():
    tiny, larger = (site_of(*shoppers(users)).recommender(RecommendingSettings()).model.blend for users in (20, 400))
    assert tiny is DEFAULT_BLEND
    assert len(larger.output)


def test_the_old_blend_stays_if_the_new_one_is_worse():
    random, count = np.random.default_rng(0), 600
    features = random.normal(size=(count, len(FEATURES), 8)).astype(np.float32)
    order = np.argsort(-3 * features[:, FEATURES.index("age")] - random.gumbel(size=(count, 8)), axis=1)
    examples = Examples(np.take_along_axis(features, order[:, None], 2), np.zeros((count, 8)), np.ones(count))
    users, right, wrong = keys_of([*map(str, range(count))]), linear_blend({"age": 3}), linear_blend({"age": -3})
    assert better_blend(examples, users, right) is right
    assert examples.loss(better_blend(examples, users, wrong)) < examples.loss(wrong)


def test_the_sample_is_the_first_users_by_key_and_none_takes_more_than_a_share(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ENTRIES", 100)
    monkeypatch.setattr(sampling, "USER_ENTRIES", 10)
    activity = shop(choices=[(f"u{user}", f"i{n}", n) for user in range(40) for n in range(1 + user % 4 * 20)]).activity
    sample = sampling.users_to_fit(activity.take(rows) for rows in np.array_split(np.arange(40), 7))
    assert sample.users.tolist() == activity.users[: len(sample)].tolist()
    assert sample.lengths.tolist() == activity.lengths[: len(sample)].clip(0, 10).tolist()
    assert (
        sample.time[sample.starts[1:] - 1].tolist() == activity.time[activity.starts[1 : len(sample) + 1] - 1].tolist()
    )
    assert 90 < len(sample.item) <= 100


@pytest.mark.parametrize("seed", range(5))
def test_recent_entries_match_a_plain_loop_however_they_arrive(seed):
    random, count, limit = np.random.default_rng(seed), 600, 60
    user, item = random.zipf(1.5, count).astype(np.uint64), random.integers(40, size=count).astype(np.uint64)
    time = random.permutation(count)
    expected, seen, held = [], set(), Counter()
    for row in np.argsort(-time):
        if (user[row], item[row]) not in seen and held[user[row]] < PER_PERSON:
            expected.append(time[row])
            held[user[row]] += 1
        seen.add((user[row], item[row]))
    events, merged = Recent.of(user, item, time, np.full(count, 4)), Recent.empty()
    for rows in np.array_split(random.permutation(count), 9):
        merged = Recent.concatenate([merged, events.take(rows)]).newest(limit)
    assert merged.time.tolist() == events.newest(limit).time.tolist() == expected[:limit]
