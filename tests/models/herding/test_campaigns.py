import numpy as np
import pytest

from herdless_models.herding.campaign_effects import scores_with_and_without
from herdless_models.herding.campaigns import find_campaigns
from herdless_models.herding.histories import FAKE, GENUINE
from tests.models.herding.worlds import DAY, HOUR, catalogue, histories_of, raw_means, rows_of, scored, timed, zeros

USUAL = [4, 3, 4, 2, 3, 4, 0, 3, 4, 3]
POOR = [4 - level for level in USUAL]


def item(*parts):
    """From parts that each have levels and the gap before each of them."""
    levels = [level for own, _ in parts for level in own]
    return timed([levels], [np.cumsum([gap for own, gap in parts for _ in own])])


def runs(histories):
    found = find_campaigns(histories)
    return list(zip(found.item.tolist(), found.first.tolist(), found.stop.tolist(), strict=True))


def score_of(histories, herding="none"):
    return scored(catalogue(herding=herding)[2], histories).mean[0]


@pytest.mark.parametrize("tick", [1, DAY], ids=["exact times", "day-only times"])
@pytest.mark.parametrize("length", [HOUR, 30 * DAY])
def test_bombs_are_capped_and_untouched_items_left_alone(tick, length):
    histories, rng = catalogue(herding="saturating", drift=0.2)[0], np.random.default_rng(0)
    rows = rows_of(histories)
    times = [np.sort(rng.integers(1500 * DAY, size=len(row))) // tick * tick for row in rows]
    assert len(set(find_campaigns(timed(rows, times)).item)) < 0.01 * np.count_nonzero(histories.lengths >= 50)

    attacked, clocks, foreign = [], [], []
    for row in np.flatnonzero((np.abs(histories.lengths - 100) <= 50) & (np.abs(raw_means(histories) - 3) < 0.4)):
        start = rng.integers(500 * DAY, 1500 * DAY)
        clock = np.append(times[row], (start + rng.integers(length, size=40)) // tick * tick)
        order = np.lexsort((rng.random(len(clock)), clock))
        attacked.append(np.append(rows[row], [0] * 40)[order])
        clocks.append(clock[order])
        foreign.append(order >= len(rows[row]))
    assert find_campaigns(timed(attacked, clocks)).capped[np.concatenate(foreign)].mean() > 0.8


@pytest.mark.parametrize("size", [20, 5000])
@pytest.mark.parametrize(("usual", "level"), [(USUAL, 0), (POOR, 4)], ids=["bomb", "praise"])
def test_a_campaign_of_any_size_counts_as_a_few_ratings(size, usual, level):
    history = item((usual * 6, DAY), ([level], DAY), ([level] * (size - 1), HOUR // 600), (usual, DAY))
    assert runs(history) == [(0, 60, 60 + size)]
    assert 4 <= size - find_campaigns(history).capped.sum() <= 6


def test_buying_more_of_the_same_buries_no_honest_rating():
    honest = ((USUAL * 3, 5 * DAY), ([0] * 5, DAY))
    assert score_of(item(*honest, ([0] * 10, HOUR // 60))) <= score_of(item(*honest))


def test_the_cap_grows_with_the_evidence_and_never_past_the_whole():
    capped = find_campaigns(item((USUAL * 6, DAY), ([4] * 40, HOUR))).capped[60:]
    assert (np.diff(capped) >= 0).all()
    assert np.count_nonzero((capped > 0) & (capped < 1)) >= 2
    assert capped[-1] == 1


def test_two_bad_ratings_before_a_launch_do_not_make_it_a_campaign():
    launch = ([4] * 25, HOUR), (USUAL * 3, DAY)
    plain, preceded = item(*launch), item(([0, 0], 30 * DAY), *launch)
    assert score_of(plain) - score_of(preceded) < raw_means(plain)[0] - raw_means(preceded)[0] + 0.04


def test_newcomers_give_away_a_campaign_at_the_usual_pace():
    history = item((USUAL * 6 + [0] * 20, DAY))
    assert not runs(history)
    assert not runs(history.having(newcomer=np.ones(80, bool)))
    assert runs(history.having(newcomer=np.arange(80) >= 60)) == [(0, 60, 80)]


def test_an_honest_decline_is_followed_and_score_now_shows_it():
    rng = np.random.default_rng(0)
    levels = np.append(rng.integers(3, 5, 200), rng.integers(0, 2, 100))
    history = timed([levels], [np.cumsum(rng.exponential(DAY, 300))])
    scores = scored(catalogue(herding="none")[2], history)
    assert scores.campaign[0] == 0
    assert scores.mean[0] == pytest.approx(levels.mean(), abs=0.05)
    assert scores.now[0] == pytest.approx(levels[200:].mean(), abs=0.4)


def test_sales_and_launches_are_no_campaigns():
    rng = np.random.default_rng(0)
    rows = rng.choice(USUAL, (400, 400))
    sale = np.cumsum(rng.exponential([3 * DAY] * 100 + [HOUR // 4] * 300, (200, 400)), axis=1)
    launch = np.cumsum(rng.exponential(np.geomspace(60e6, 10 * DAY, 400), (200, 400)), axis=1)
    scores = scored(catalogue(herding="none")[2], timed(rows, [*sale, *launch]))
    assert np.count_nonzero(scores.campaign[:200]) <= 10
    assert np.abs(scores.campaign[:200]).max() < 0.05
    assert not scores.campaign[200:].any()


def test_what_goes_on_for_half_a_year_becomes_the_new_normal():
    capped = find_campaigns(item((USUAL * 6, 20 * DAY), ([0] * 600, DAY))).capped[60:]
    assert capped[20:170].all()
    assert not capped[200:].any()


def test_an_item_can_have_several_campaigns_and_none_crosses_into_the_next():
    levels, times = (USUAL * 5 + [0] * 20) * 2, np.cumsum(([DAY] * 51 + [1] * 19) * 2)
    assert runs(timed([levels, [0] * 20], [times, times[-1] + np.arange(20)])) == [(0, 50, 70), (0, 120, 140)]


@pytest.mark.parametrize("herding", ["none", "constant"])
@pytest.mark.parametrize("repeats", [6, 300])
def test_verdicts_give_the_scores_that_were_foretold(herding, repeats):
    history = item((USUAL * repeats, DAY), ([0], DAY), ([0] * 9 + [3] + [0] * 10, HOUR // 20), (USUAL, DAY))
    model, levels = catalogue(herding=herding)[2], history.levels
    fake, genuine = (history.having(verdict=np.full(len(levels), word)) for word in (FAKE, GENUINE))
    assert score_of(genuine, herding) == score_of(histories_of([levels]), herding)
    assert score_of(fake, herding) == pytest.approx(
        score_of(histories_of([USUAL * repeats + [3] + USUAL]), herding), abs=0.01
    )
    for judged in (history, fake, genuine):
        foretold = scores_with_and_without([model], zeros(history), judged, find_campaigns(judged))[:, 0]
        assert foretold == pytest.approx([score_of(genuine, herding), score_of(fake, herding)], abs=0.003)
