"""Seeded events, made to show faults, and what they must come to. It shares no code with the product.

Users and items are numbers here, and `u7` and `i7` in the events. Four kinds make staleness visible:
- An even item is append-only: nobody edits or withdraws its ratings, so its count must never fall.
- A passing user rates one passing item, once. No later event would repair a record that was lost.
- Every other passing user is erased for good a little later, so nothing may follow their or their item's tombstone.
- A bombed item gets a burst of one star, and later more of it. Every other burst is then withdrawn.
"""

from collections import defaultdict

import numpy as np

START = 1_600_000_000
PASSING = 1_000_000
"""The first number of the passing users and items."""
PASSING_CATEGORY = "passing"
WITHDRAWN = 6
ERASABLE = 10
"""One user in this many may be erased, and so rates no append-only item."""
STAY = 20
"""Chunks between a passing user's rating and their erasure."""
BOMB_EVERY, PRAISE, BOMB = 10, 40, 24
"""Chunks between a bombed item's stages; its ratings of five stars, and of one."""

BAD = (
    b'{"user_id":"u1","item_id":"i%d","rating":',
    b"\xff\xfe\x00%d",
    b'{"user_id":"u1","item_id":"i2","rating":"many","n":%d}',
    b'{"item_id":"i2","rating":4,"n":%d}',
    b'{"user_id":"u1","item_id":"i2","rating":4,"timestamp":"day %d"}',
    b"[%d]",
)


def append_only(item):
    return (item < PASSING) & (item % 2 == 0)


class Traffic:
    """With `fixed`, the users, items and choices are a bounded set, so the tables stop growing."""

    def __init__(self, seed, users, items, *, fixed=False):
        self.users, self.items, self.fixed = users, items, fixed
        self.bad = set()
        self.bursts = {}
        """By bombed item, its standing ratings of one star."""
        self._rng = np.random.default_rng(seed)
        self._ratings, self._choices = [], []
        self._erased = np.zeros(2 * PASSING, np.int64)
        self._chunks = 0

    def chunk(self, size):
        """About `size` more records, as lists by the topic's short name."""
        self._chunks += 1
        records, now = defaultdict(list), START + 10 * self._chunks
        self._rate(records, self._some_ratings(size - size // 10, now))
        self._choose(records, self._rng.integers(10 * self.users if self.fixed else 1 << 40, size=size // 10))
        if self._chunks % 5 == 0:
            self._erase(records, ERASABLE * self._rng.integers(self.users // ERASABLE), now - 2000)
            bad = BAD[self._chunks // 5 % len(BAD)] % self._chunks
            self.bad.add(bad)
            records["ratings"].insert(size // 2, bad)
        if not self.fixed:
            passing = PASSING + self._chunks
            self._rate(records, np.array([[passing], [passing], [now], [1 + passing % 5]]))
            if passing % 2 and self._chunks > STAY:
                self._erase(records, passing - STAY, now)
            if self._chunks % BOMB_EVERY == 0:
                self._bomb(records, self._chunks // BOMB_EVERY)
        return records

    def ratings(self):
        """Rows of user, item, time and stars for all that stand, withdrawals included, in order of user and item."""
        user, item, time, stars = np.concatenate(self._ratings, axis=1)
        kept = np.flatnonzero(time > self._erased[user])
        pair = user[kept].astype(np.int64) << 32 | item[kept]
        order = np.lexsort((time[kept].astype(np.int64) * 8 + stars[kept], pair))
        last = kept[order[np.append(np.diff(pair[order]) != 0, True)]]
        return np.array([user[last], item[last], time[last], stars[last]], np.int64)

    def choices(self):
        """Rows of user, item and time."""
        choices = self._choice_fields(np.unique(np.concatenate(self._choices)))
        return choices[:, choices[2] > self._erased[choices[0]]]

    def _some_ratings(self, size, now):
        rng = self._rng
        user, item = rng.integers(self.users, size=size), (self.items * rng.random(size) ** 2).astype(np.int64)
        item |= user % ERASABLE == 0
        # Late by up to 500 chunks, and coarse enough for ties.
        time = now - 100 * rng.integers(50, size=size)
        stars = np.where(rng.random(size) < 0.05, WITHDRAWN, rng.integers(1, 6, size=size))
        # A second rating of an append-only item by one user is an exact repeat.
        scramble = (user * 7919 + item * 104_729) * 2_654_435_761 >> 16
        steady = append_only(item)
        time[steady], stars[steady] = START + scramble[steady] % 100_003, 1 + scramble[steady] % 5
        return np.array([user, item, time, stars])

    def _bomb(self, records, turn):
        """Each of the latest three bombed items goes on a stage. They and their raters lie beyond the usual ones."""

        def rate(number, raters, times, stars, burst):
            if number > 0:
                item = (self.items | 1) + 2 * number
                self._rate(records, np.array(np.broadcast_arrays(self.users + raters, item, START + times, stars)))
                self.bursts[item] = burst

        fans, bombers = np.arange(PRAISE), PRAISE + np.arange(BOMB)
        rate(turn, fans, (fans - PRAISE) * 86_400, 5, 0)
        rate(turn, bombers[: BOMB // 2], bombers[: BOMB // 2], 1, BOMB // 2)
        rate(turn - 1, bombers, bombers, 1, BOMB)
        if turn % 2:
            rate(turn - 2, bombers, 1000, WITHDRAWN, 0)

    def _rate(self, records, ratings):
        self._ratings.append(ratings.astype(np.int32))
        ends = [b"", *(b'"rating":%d' % stars for stars in range(1, WITHDRAWN)), b'"deleted":true']
        categories = [b"books", b"games|toys", b"toys"]
        records["ratings"] += [
            b'{"user_id":"u%d","item_id":"i%d","timestamp":%d,"category":"%b",%b}'
            % (user, item, time, categories[item % 3] if item < PASSING else PASSING_CATEGORY.encode(), ends[stars])
            for user, item, time, stars in ratings.T.tolist()
        ]

    def _choice_fields(self, ids):
        return np.array([ids % self.users, ids // 7 % self.items, START + ids % 50_021])

    def _choose(self, records, ids):
        self._choices.append(ids)
        records["choices"] += [
            b'{"user_id":"u%d","item_id":"i%d","timestamp":%d,"event_id":"e%d"}' % fields
            for fields in zip(*self._choice_fields(ids).tolist(), ids.tolist(), strict=True)
        ]

    def _erase(self, records, user, time):
        self._erased[user] = max(self._erased[user], time)
        records["erasures"].append(b'{"user_id":"u%d","timestamp":%d}' % (user, time))
