import numpy as np
import pytest

from herdless.engine.facts.logs import Logs
from herdless.events.details import Details
from herdless.tables import entries


def random_log(rng, size, moments):
    """Chunks as a shard would append them, and the (time, user, level) of each rating that stands, in order."""
    standing, log = {}, []
    unusual = np.array([0, 1, 255, 256, 2**63, 2**64 - 1], np.uint64)
    users = rng.choice(np.append(unusual, rng.integers(2**64, size=size, dtype=np.uint64)), size)
    for user, time, level in zip(users.tolist(), rng.choice(moments, size), rng.integers(6, size=size), strict=True):
        new, old = (int(time), int(level)), standing.get(user)
        if old is None or new > old:
            standing[user] = new
            if old and old[1] < 5:
                log.append((user, old[0] << 8 | old[1] | entries.REMOVED))
            if level < 5:
                log.append((user, new[0] << 8 | new[1]))
    pieces = np.split(np.array(log, entries.ENTRY), np.sort(rng.integers(len(log) + 1, size=size // 5)))
    chunks = [bytes(2) + piece.tobytes() for piece in pieces if len(piece)]
    return chunks, sorted((time, user, level) for user, (time, level) in standing.items() if level < 5)


@pytest.mark.parametrize("moments", [[7], [-(2**40), -1, 0, 256, 2**50], range(-900, 900)], ids=["one", "few", "many"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("first", [None, 10])
def test_logs_come_in_order_without_what_was_removed(moments, seed, first):
    rng = np.random.default_rng(seed)
    chunks, expected = zip(*(random_log(rng, size, moments) for size in [0, 300, 200, 3, 0, 17, 90, 0]), strict=True)
    logs = entries.unpack_logs(list(chunks), first)
    assert logs.counts.tolist() == [len(log[:first]) for log in expected]
    found = zip(logs.times.tolist(), logs.user.tolist(), logs.histories(5).levels.tolist(), strict=True)
    assert list(found) == [rating for log in expected for rating in log[:first]]


def one_by_one(count, **details):
    user, earlier = np.arange(count, dtype=np.uint64), np.arange(count, dtype=np.uint8) % 4
    return Logs(np.arange(count + 1), user, np.arange(count) << 8 | 20, earlier, Details.of(count, **details))


def test_a_logs_opening_reaches_past_early_ratings_that_were_removed():
    added, removed = entries.pack(one_by_one(200)), entries.pack(one_by_one(50), np.ones(50, bool))
    for chunks in added + removed, added[:50] + removed + added[50:]:
        assert entries.unpack_logs([chunks], 10).user.tolist() == list(range(50, 60))


def test_only_the_chunks_that_use_a_detail_pay_for_it():
    logs = one_by_one(4, weight=[1, 0.5, 1, 0], shown=[np.nan, np.nan, 4.5, 3])
    chunks = entries.pack(logs)
    assert [len(chunk) for chunk in chunks] == [18, 22, 22, 26]
    read = entries.unpack_logs([chunks])
    assert read.details.tolist() == [{}, {"weight": 0.5}, {"shown": 4.5}, {"weight": 0, "shown": 3}]
    assert (read.earlier.tolist(), read.stamp.tolist()) == ([0, 1, 2, 3], logs.stamp.tolist())
