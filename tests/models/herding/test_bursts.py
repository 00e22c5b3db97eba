import numpy as np
import pytest

from herdless_models.herding import burst_search
from herdless_models.herding.burst_search import HOUR
from herdless_models.herding.bursts import find_bursts
from herdless_models.herding.histories import summarise
from tests.models.herding.worlds import catalogue, histories_of, raw_means, rows_of, scored, zeros

DAY = 24 * HOUR
USUAL = [4, 3, 4, 2, 3, 4, 0, 3, 4, 3]


def bursts_of(rows, times, model=None):
    histories, model = histories_of(rows), model or catalogue(herding="none")[2]
    return find_bursts([model], zeros(rows), histories, np.concatenate(times).astype(np.int64), summarise(histories))


def runs(bursts):
    return list(zip(bursts.item.tolist(), bursts.first.tolist(), bursts.stop.tolist(), strict=True))


@pytest.mark.parametrize("tick", [1, DAY], ids=["exact times", "day-only times"])
@pytest.mark.parametrize("days", [30, 1000])
def test_injected_bursts_are_caught_and_untouched_items_left_alone(tick, days):
    (histories, _, model), rng = catalogue(herding="saturating", drift=0.2), np.random.default_rng(0)
    rows = rows_of(histories)
    times = [np.sort(rng.integers(days * DAY, size=len(row))) // tick * tick for row in rows]
    assert len(set(bursts_of(rows, times, model).item)) < 0.01 * np.count_nonzero(histories.lengths >= 50)

    attacked, clocks, foreign = [], [], []
    for item in np.flatnonzero((histories.lengths >= 50) & (np.abs(raw_means(histories) - 3) < 0.4)):
        clock = np.append(times[item], (rng.integers(days * DAY) + rng.integers(HOUR, size=20)) // tick * tick)
        order = np.lexsort((rng.random(len(clock)), clock))
        attacked.append(np.append(rows[item], [0] * 20)[order])
        clocks.append(clock[order])
        foreign.append(order >= len(rows[item]))
    caught = {
        item for item, first, stop in runs(bursts_of(attacked, clocks, model)) if foreign[item][first:stop].sum() >= 15
    }
    assert len(caught) > 0.95 * len(attacked)


@pytest.mark.parametrize("herding", ["none", "constant"])
@pytest.mark.parametrize("repeats", [6, 300])
def test_a_burst_is_placed_and_scored_without(herding, repeats):
    model, before = catalogue(herding=herding)[2], USUAL * repeats
    times = np.cumsum([DAY] * (len(before) + 1) + [HOUR // 20] * 19 + [DAY] * 10)
    bursts = bursts_of([[], before + [0] * 20 + USUAL], [[], times], model)
    assert runs(bursts) == [(1, len(before), len(before) + 20)]
    assert bursts.mean_without[0] == pytest.approx(scored(model, histories_of([before + USUAL])).mean[0], abs=0.003)


def test_the_same_ratings_over_months_are_no_burst():
    assert not runs(bursts_of([USUAL * 6 + [0] * 20], [np.arange(80) * 3 * DAY]))


def test_a_busy_day_of_usual_ratings_is_no_burst():
    assert not runs(bursts_of([USUAL * 100], [np.append(np.arange(100) * DAY, np.full(900, 101 * DAY))]))


def test_praise_for_a_poor_item_is_a_burst_too():
    row = [4 - level for level in USUAL] * 6 + [4] * 25
    assert runs(bursts_of([row], [np.minimum(np.arange(85), 60) * DAY])) == [(0, 60, 85)]


def test_what_came_before_a_burst_is_not_itself_flagged():
    assert runs(bursts_of([[4] * 50 + [0] * 200], [np.arange(250)])) == [(0, 50, 250)]


def test_runs_do_not_cross_from_one_item_into_the_next():
    rows = [USUAL * 6 + [0] * 20, [0] * 20 + USUAL * 6]
    times = [np.minimum(np.arange(80), 60) * DAY, (60 + np.maximum(np.arange(80) - 19, 0)) * DAY]
    assert runs(bursts_of(rows, times)) == [(0, 60, 80), (1, 0, 20)]


def test_an_item_can_have_several_bursts():
    row = (USUAL * 5 + [0] * 20) * 2
    times = np.cumsum(([DAY] * 51 + [0] * 19) * 2)
    assert runs(bursts_of([row], [times])) == [(0, 50, 70), (0, 120, 140)]


@pytest.mark.parametrize("window", [1, 7, 100])
def test_the_search_finds_the_same_runs_in_windows_of_any_size(window, monkeypatch):
    rng = np.random.default_rng(window)
    rows = [
        np.concatenate([[], *(rng.choice([[0], [4], USUAL][kind], rng.integers(40)) for kind in kinds)]).astype(int)
        for kinds in (rng.integers(3, size=rng.integers(8)) for _ in range(30))
    ]
    times = np.concatenate([np.cumsum(rng.integers(rng.choice([HOUR, 9 * HOUR]), size=len(row))) for row in rows])
    arguments = histories_of(rows), times, np.ones(len(rows), bool)
    whole = burst_search.propose_runs(*arguments)
    monkeypatch.setattr(burst_search, "WINDOW_RATINGS", window)
    assert len(whole) > 10
    assert burst_search.propose_runs(*arguments).tolist() == whole.tolist()


def test_of_equally_likely_runs_the_shortest_is_taken_whatever_is_searched_before_it():
    # With 26 of 70 ratings low, a low one gains exactly what another loses.
    tied = [4] * 30 + [0] * 22 + [4, 0] * 4 + [4] * 10
    for repeats in range(40):
        rows = [USUAL * 37 * repeats, tied]
        assert runs(bursts_of(rows, [np.zeros(len(row)) for row in rows])) == [(1, 30, 52)]
