from itertools import count

import pytest

from herdless.threads import mapped


def test_results_come_in_order_and_parts_are_drawn_only_a_little_ahead():
    parts = count()
    results = mapped(lambda number: 2 * number, parts, threads=2, ahead=3)
    assert [next(results) for _ in range(50)] == list(range(0, 100, 2))
    results.close()
    assert next(parts) <= 53


def test_an_error_in_the_work_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(mapped(lambda number: 1 / number, [2, 1, 0, 3], threads=2))
