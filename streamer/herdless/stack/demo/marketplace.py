"""An invented marketplace on a five-star scale, whose raters are swayed by the ratings that they see."""

from collections.abc import Iterator
from itertools import count, product

import numpy as np

from herdless.events.batches import Catalog, Choices, Events, Ratings
from herdless.events.limits import DAY
from herdless.events.texts import Texts
from herdless.events.times import now
from herdless_models.arrays import Ints, owners
from herdless_models.herding.simulate import World, simulate

GOODS = {
    "Kitchen": "Kettle Skillet Grinder Toaster Blender Teapot Whisk Colander Steamer Juicer",
    "Audio": "Headphones Turntable Speaker Soundbar Earbuds Amplifier Microphone Radio Subwoofer Recorder",
    "Outdoors": "Tent Lantern Backpack Hammock Compass Stove Kayak Flask Poncho Binoculars",
    "Office": "Stapler Chair Desk Notebook Keyboard Lamp Easel Shredder Planner Footrest",
}
MAKES = "Alder Basalt Cobalt Drift Ember Fjord Granite Harbor Indigo Juniper Kestrel Lumen Meadow Nimbus Onyx Pebble"
STYLES = "Mini Plus Pro"
PRODUCTS = [
    (category, f"{make} {noun} {style}")
    for category, nouns in enumerate(GOODS.values())
    for noun, make, style in product(nouns.split(), MAKES.split(), STYLES.split())
]
CATEGORIES = np.array([category for category, _ in PRODUCTS])
USERS = 4000
WORLD = World(items=len(PRODUCTS), median_ratings=40, herding="constant", strength=0.4)
PAST_SHARE = 0.75

RATINGS_PER_STEP = 10
CHOICES_PER_STEP = 20
FIRST_BURST, STEPS_BETWEEN_BURSTS, BURST_SIZE = 8, 60, 30


class Marketplace:
    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._users = [f"user-{number}" for number in range(USERS)]
        self._items: list[str] = []
        # Users favour some categories. Each row is one category's custom, summed over the users.
        self._custom = np.cumsum(self._random.dirichlet([0.5] * len(GOODS), USERS).T, axis=1)

    def steps(self) -> Iterator[list[Events]]:
        """What happens in each moment, without end: when one range of products has had its ratings, another comes."""
        for edition in count(1):
            self._items = [f"item-{edition}-{number}" for number in range(len(PRODUCTS))]
            yield from self._range(edition)

    def _range(self, edition: int) -> Iterator[list[Events]]:
        """The catalogue and the year that has passed, and then the rest of each history, live."""
        histories, quality = simulate(WORLD, self._random)
        items, levels = owners(histories.starts), histories.levels
        positions = np.arange(len(items)) - histories.starts[items]
        progress = (positions + self._random.random(len(items))) / histories.lengths[items] / PAST_SHARE
        past, live = np.split(np.argsort(progress), [np.count_nonzero(progress < 1)])
        times = now() - ((1 - progress[past]) * 365 * DAY).astype(np.int64)
        yield [self._catalog(edition), self._ratings(items[past], levels[past], times)]

        well_known = np.flatnonzero(histories.lengths > 2 * BURST_SIZE)
        victims = well_known[np.argsort(-quality[well_known])]
        for step, rows in enumerate(np.array_split(live, len(live) // RATINGS_PER_STEP), 1):
            events: list[Events] = [self._ratings(items[rows], levels[rows], _just_now(len(rows))), self._choices()]
            bursts, phase = divmod(step, STEPS_BETWEEN_BURSTS)
            if phase == FIRST_BURST:
                one_star = np.zeros(BURST_SIZE, np.uint8)
                events.append(self._ratings(np.full(BURST_SIZE, victims[bursts]), one_star, _just_now(BURST_SIZE)))
            yield events

    def _catalog(self, edition: int) -> Catalog:
        titles = Texts.of([title if edition == 1 else f"{title} {edition}" for _, title in PRODUCTS])
        category, size = Texts(CATEGORIES, list(GOODS)), len(PRODUCTS)
        return Catalog(Texts.of(self._items), category, np.full(size, now()), titles, np.ones(size, np.int8))

    def _ratings(self, items: Ints, levels: Ints, times: Ints) -> Ratings:
        return Ratings(self._customers(items), Texts(items, self._items), Texts.absent(len(items)), times, levels)

    def _choices(self) -> Choices:
        items = self._random.integers(len(PRODUCTS), size=CHOICES_PER_STEP)
        item, absent = Texts(items, self._items), Texts.absent(len(items))
        return Choices(self._customers(items), item, absent, _just_now(len(items)), absent, absent.stated)

    def _customers(self, items: Ints) -> Texts:
        users = np.zeros(len(items), np.int64)
        for category, custom in enumerate(self._custom):
            here = CATEGORIES[items] == category
            users[here] = np.searchsorted(custom, self._random.random(here.sum()) * custom[-1])
        return Texts(users, self._users)


def _just_now(size: int) -> Ints:
    return now() + np.arange(size)
