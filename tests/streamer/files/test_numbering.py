import numpy as np
import pytest

from herdless.files.numbering import Numbering


@pytest.mark.parametrize("lowest", [1, 2**64 - 2**56], ids=["spread", "crowded at the table's end"])
def test_hashes_are_numbered_as_a_dict_would(lowest):
    rng, numbering, known = np.random.default_rng(0), Numbering(), {}
    pool = rng.integers(lowest, 2**64, 500, np.uint64)
    for size in 1, 0, 3, 40, 2, 700, 100:
        hashes, before = rng.choice(pool, size), len(known)
        numbers, firsts = numbering.number(hashes)
        assert numbers.tolist() == [known.setdefault(each, len(known)) for each in hashes.tolist()]
        assert firsts.tolist() == [hashes.tolist().index(each) for each in list(known)[before:]]
