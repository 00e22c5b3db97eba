from dataclasses import replace

import numpy as np
import pytest

from herdless_models.arrays import owners, starts_of
from herdless_models.ranking.past import Past
from herdless_models.ranking.ridge import Ridge
from herdless_models.ranking.sources import SOURCES
from herdless_models.ranking.sources.next_item import NextItem

ITEMS = 12


def past_of(histories):
    item = np.concatenate([np.zeros(0, int), *histories])
    starts = starts_of(np.array([*map(len, histories)], int))
    return Past(starts, item, np.ones(len(item)), np.ones(len(item)))


def dense(links, items=ITEMS):
    table = np.zeros((items, items))
    table[owners(links.starts), links.item] = links.weight
    return table


def histories(users=80):
    random = np.random.default_rng(0)
    return [random.permutation(ITEMS)[: random.integers(0, 8)] for _ in range(users)]


def regression(window):
    """A row for each step of each history, until the last item has left the window."""
    inputs, outcomes = [], []
    for items in histories():
        for step in range(len(items) + window):
            inputs.append(np.zeros(ITEMS)), outcomes.append(np.zeros(ITEMS))
            for age in range(window):
                if 0 <= step - 1 - age < len(items):
                    inputs[-1][items[step - 1 - age]] = (age + 1) ** -0.6
            outcomes[-1][items[step : step + 1]] = 1
    return np.array(inputs), np.array(outcomes)


def test_next_item_links_are_a_ridge_regression_of_each_item_on_the_others():
    ridge = Ridge(links=ITEMS, penalty=3, dropout=0.5)
    found = dense(NextItem(window=3, backward=0, ridge=ridge).fit(past_of(histories()), ITEMS))
    inputs, outcomes = regression(3)
    for item in range(ITEMS):
        others = np.delete(inputs, item, axis=1)
        gram = others.T @ others
        weights = np.linalg.solve(gram + np.diag(3 + 0.5 * gram.diagonal()), others.T @ outcomes[:, item])
        assert found[:, item] == pytest.approx(np.insert(weights, item, 0).clip(0), abs=1e-6)


def test_items_that_are_not_solved_for_keep_their_strongest_scaled_counts():
    ridge = Ridge(links=4, penalty=3, dropout=0, solved_items=0, rare_discount=1)
    links = NextItem(window=3, backward=0, ridge=ridge).fit(past_of(histories()), ITEMS)
    inputs, outcomes = regression(3)
    expected = inputs.T @ outcomes / ((inputs**2).sum(axis=0) + 3)[:, None]
    assert links.weight.reshape(ITEMS, 4) == pytest.approx(np.sort(expected)[:, :-5:-1], abs=1e-6)
    fewer = NextItem(ridge=replace(ridge, all_links=30)).fit(past_of(histories()), ITEMS)
    assert 20 <= len(fewer.item) <= 30


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_links_what_goes_together_at_a_bounded_cost(name):
    source, random = SOURCES[name], np.random.default_rng(1)
    camps = [2 * random.permutation(ITEMS // 2)[:4] + user % 2 for user in range(100)]
    links = dense(source.fit(past_of(camps), ITEMS))
    alike = (np.add.outer(*[np.arange(ITEMS)] * 2) % 2 == 0) & ~np.eye(ITEMS, dtype=bool)
    assert ((links > 0) == alike).all()
    assert not dense(source.fit(past_of([]), ITEMS)).any()
    assert 0 < len(source.by_age) <= 200
    assert source.by_age.argmax() == 0
