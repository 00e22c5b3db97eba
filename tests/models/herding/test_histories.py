from itertools import pairwise

import numpy as np
import pytest

from herdless_models.herding import histories as module
from herdless_models.herding.registry import score
from herdless_models.herding.summaries import extended, reconciled, summarise
from tests.models.herding.worlds import DAY, HOUR, catalogue, histories_of, rows_of, shown_before, timed, zeros


def random_rows(seed, n_levels):
    rng = np.random.default_rng(seed)
    return [rng.integers(n_levels, size=size) for size in rng.permutation([0, 0, 1, 2, 3, 4, 5, 8, 9, 64, 65, 300])]


@pytest.mark.parametrize("n_levels", [2, 5, 21])
@pytest.mark.parametrize("slice_ratings", [7, 1 << 17])
def test_blocks_hold_the_counts_and_histories_of_doubling_spans(n_levels, slice_ratings, monkeypatch):
    monkeypatch.setattr(module, "SLICE_RATINGS", slice_ratings)
    rows = random_rows(n_levels, n_levels)
    histories = histories_of(rows, n_levels)
    summaries = summarise(histories)
    for item, row in enumerate(rows):
        shown, edges = shown_before(row, n_levels), [0, *(2**power for power in range(11))]
        expected = [
            [*np.bincount(row[first:stop], minlength=n_levels), *shown[first:stop].sum(axis=0)]
            for first, stop in pairwise(edges)
            if first < len(row)
        ]
        blocks = summaries.take(np.array([item])).blocks[:, : 2 * n_levels]
        np.testing.assert_allclose(blocks, np.reshape(expected, (-1, 2 * n_levels)), atol=1e-4)
    counts = [np.bincount(row, minlength=n_levels) for row in rows]
    np.testing.assert_array_equal(histories.histograms(), counts)
    np.testing.assert_array_equal(summaries.histograms(), counts)


def test_a_thousand_ratings_take_under_a_kilobyte():
    assert summarise(histories_of([[3] * 1000])).blocks.nbytes < 1000


def test_histories_can_be_picked_cut_and_reversed():
    histories = histories_of([[0, 1, 2], [], [3, 4]])
    as_lists = lambda part: [row.tolist() for row in rows_of(part)]  # noqa: E731
    assert as_lists(histories.take(np.array([2, 1, 2]))) == [[3, 4], [], [3, 4]]
    assert as_lists(histories.between(1, np.array([2, 5, 9]))) == [[1], [], [4]]
    assert as_lists(histories.backwards()) == [[2, 1, 0], [], [4, 3]]


def test_reconciling_with_nothing_changes_nothing():
    histories = histories_of(random_rows(0, 5))
    summaries = summarise(histories)
    assert reconciled(summaries, histories.histograms()) is summaries


@pytest.mark.parametrize("seed", range(5))
def test_reconciling_reaches_any_histogram(seed):
    rng = np.random.default_rng(seed)
    target = histories_of(random_rows(seed + 10, 5)).histograms() * rng.integers(2, size=(12, 5))
    caught = reconciled(summarise(histories_of(random_rows(seed, 5))), target)
    np.testing.assert_allclose(caught.histograms(), target, atol=1e-3)
    assert (caught.blocks >= 0).all()


@pytest.mark.parametrize("grown", [True, False])
def test_a_reconciled_score_is_close_to_a_fresh_one(grown):
    full, _, model = catalogue(herding="constant")
    shorter = full.between(0, full.lengths - full.lengths // 25)
    old, new = (shorter, full) if grown else (full, shorter)
    caught = score([model], zeros(new), reconciled(summarise(old), new.histograms()))
    assert np.abs(caught.mean - score([model], zeros(new), summarise(new)).mean).max() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_summary_extended_piece_by_piece_is_that_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    rows = [np.concatenate([rng.choice([2, 3, 4], size), [0] * 40, rng.integers(5, size=size)]) for size in (0, 24, 90)]
    gaps = [rng.exponential(np.where(row == 0, HOUR, 9 * DAY)) for row in rows]
    whole = timed(rows, list(map(np.cumsum, gaps)))
    whole = whole.having(weight=rng.choice([0, 0.3, 1], len(whole.levels)), newcomer=whole.levels == 0)
    summaries = summarise(whole.between(0, 0))
    for first, stop in pairwise([0, *np.sort(rng.integers(220, size=60)), 220]):
        summaries = extended(summaries, whole.between(first, stop))
    expected = summarise(whole)
    assert expected.totals["held_weight"][1:].all()
    assert summaries.watch.tobytes() == expected.watch.tobytes()
    np.testing.assert_allclose(summaries.totals.tolist(), expected.totals.tolist(), rtol=1e-5)
    np.testing.assert_allclose(summaries.blocks, expected.blocks, rtol=1e-5)
