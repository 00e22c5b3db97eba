"""An invented marketplace on a five-star scale, whose raters are swayed by the ratings that they see."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, product

import numpy as np

from herdless.events.batches import Catalog, Choices, Events, Ratings
from herdless.events.details import Details
from herdless.events.limits import DAY
from herdless.events.texts import Texts
from herdless.events.times import now
from herdless_models.arrays import Bools, Ints, owners
from herdless_models.herding.experiments.assignment import are_blind
from herdless_models.herding.experiments.exposures import Steps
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
    """A share of its users may be shown no ratings, and the others may see the mean rounded to `steps`."""

    def __init__(self, seed: int = 0, blind_share: float = 0.0, steps: Steps | None = None) -> None:
        self._random = np.random.default_rng(seed)
        self._users = [f"user-{number}" for number in range(USERS)]
        self._blind = are_blind(self._users, blind_share)
        self._world = replace(WORLD, blind_share=float(self._blind.mean()), steps=steps)
        self._items: list[str] = []
        # Users favour some categories. Each row is one category's custom, by user.
        self._custom = self._random.dirichlet([0.5] * len(GOODS), USERS).T

    def steps(self) -> Iterator[list[Events]]:
        """What happens in each moment, without end: when one range of products has had its ratings, another comes."""
        for edition in count(1):
            self._items = [f"item-{edition}-{number}" for number in range(len(PRODUCTS))]
            yield from self._range(edition)

    def _range(self, edition: int) -> Iterator[list[Events]]:
        """The catalogue and the year that has passed, and then the rest of each history, live."""
        histories, quality = simulate(self._world, self._random)
        items, levels, blind = owners(histories.starts), histories.levels, histories.column("blind")
        positions = np.arange(len(items)) - histories.starts[items]
        progress = (positions + self._random.random(len(items))) / histories.lengths[items] / PAST_SHARE
        past, live = np.split(np.argsort(progress), [np.count_nonzero(progress < 1)])
        times = now() - ((1 - progress[past]) * 365 * DAY).astype(np.int64)
        yield [self._catalog(edition), self._ratings(items[past], levels[past], blind[past], times)]

        well_known = np.flatnonzero(histories.lengths > 2 * BURST_SIZE)
        victims = well_known[np.argsort(-quality[well_known])]
        for step, rows in enumerate(np.array_split(live, len(live) // RATINGS_PER_STEP), 1):
            ratings = self._ratings(items[rows], levels[rows], blind[rows], _just_now(len(rows)))
            events: list[Events] = [ratings, self._choices()]
            bursts, phase = divmod(step, STEPS_BETWEEN_BURSTS)
            if phase == FIRST_BURST:
                victim, one_star = np.full(BURST_SIZE, victims[bursts]), np.zeros(BURST_SIZE, np.uint8)
                events.append(self._ratings(victim, one_star, self._any_side(BURST_SIZE), _just_now(BURST_SIZE)))
            yield events

    def _catalog(self, edition: int) -> Catalog:
        titles = Texts.of([title if edition == 1 else f"{title} {edition}" for _, title in PRODUCTS])
        category, size = Texts(CATEGORIES, list(GOODS)), len(PRODUCTS)
        return Catalog(Texts.of(self._items), category, np.full(size, now()), titles, np.ones(size, np.int8))

    def _ratings(self, items: Ints, levels: Ints, blind: Bools, times: Ints) -> Ratings:
        user, item = self._customers(items, blind), Texts(items, self._items)
        return Ratings(user, item, Texts.absent(len(items)), times, levels, Details.of(len(items), blind=blind))

    def _choices(self) -> Choices:
        items = self._random.integers(len(PRODUCTS), size=CHOICES_PER_STEP)
        item, absent = Texts(items, self._items), Texts.absent(len(items))
        user = self._customers(items, self._any_side(len(items)))
        return Choices(user, item, absent, _just_now(len(items)), absent, absent.stated)

    def _any_side(self, size: int) -> Bools:
        return self._random.random(size) < self._world.blind_share

    def _customers(self, items: Ints, blind: Bools) -> Texts:
        users = np.zeros(len(items), np.int64)
        for category, side in product(range(len(GOODS)), (False, True)):
            here = (CATEGORIES[items] == category) & (blind == side)
            custom = np.cumsum(self._custom[category] * (self._blind == side))
            users[here] = np.searchsorted(custom, self._random.random(here.sum()) * custom[-1])
        return Texts(users, self._users)


def _just_now(size: int) -> Ints:
    return now() + np.arange(size)
