import numpy as np
import pytest

from tests.models.herding.worlds import catalogue, histories_of, scored


@pytest.mark.parametrize(
    ("before", "bomb", "after"), [(20, 10, 0), (64, 30, 0), (90, 30, 200), (280, 100, 0), (300, 20, 0)]
)
@pytest.mark.parametrize("usual", [0, 4])
def test_the_correction_does_not_amplify_a_run_against_the_history(before, bomb, after, usual):
    """Left to Eq. 1, 30 one-star ratings on a five-star item cost a further star."""
    steady = np.where(np.random.default_rng(0).random(before + after) < 0.93, usual, abs(usual - 1)).tolist()
    histories = histories_of([steady[:before], steady[:before] + [4 - usual] * bomb + steady[before:]])
    scores = scored(catalogue(herding="constant")[2], histories)
    assert abs(scores.herding[1]) < abs(scores.herding[0]) + 0.1
    assert scores.distribution @ np.arange(5) == pytest.approx(scores.mean)
