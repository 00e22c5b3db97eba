"""A site's events again in time order, with what a worker would have known at each moment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.facts.recent import Recent
from herdless.engine.ordering import mix
from herdless.engine.recommending.model import CrowdModel
from herdless.engine.recommending.pool import Pool
from herdless.engine.refit import InMemory, refit_crowd
from herdless.engine.scoring.directory import Directory
from herdless.engine.site import Site
from herdless.events.batches import Ratings
from herdless.events.texts import Texts
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Ints, Keys, owners, spans, starts_of
from herdless_models.crowd.tallies import ratio, sums


class Timeline:
    """The standing events of a site. Equal times are ordered by a hash, as a file's own order may give the answer away.

    An item exists from its first event. Its categories are the final ones, and it is always available.
    """

    def __init__(self, site: Site) -> None:
        self.site, self.scale, activity = site, site.scoring.scale, site.activity
        user = owners(activity.starts)
        order = np.lexsort((mix(activity.users[user], activity.item), activity.time))
        self.user, self.time, self.level = user[order], activity.time[order], activity.level[order]
        self._details = activity.details[order]
        self.item = site.directory.find(activity.item[order])
        """The row in the site's directory."""
        self.rating = np.where(self.level == CHOSEN, np.nan, self.scale.low + self.scale.step * self.level)
        self._by_user = np.argsort(self.user, kind="stable")
        self._earlier = np.argsort(self._by_user) - activity.starts[self.user]

    @cached_property
    def first_meetings(self) -> Ints:
        """The events in which a user has an item for the first time."""
        firsts: Ints = np.unique(self.user * len(self.site.directory) + self.item, return_index=True)[1]
        return np.sort(firsts)

    def keys(self, events: Ints | slice) -> Keys:
        return self.site.directory.keys[self.item[events]]

    def recent(self, events: slice) -> Recent:
        return Recent.of(
            self.site.activity.users[self.user[events]], self.keys(events), self.time[events], self.level[events]
        )

    def crowd_before(self, event: int) -> Activity:
        """Of every user who has any by then, in order of key."""
        lengths = np.bincount(self.user[:event])
        return self._activity(np.flatnonzero(lengths), lengths[lengths > 0])

    def users_before(self, events: Ints) -> Activity:
        """One row for each event: what its user had done before it."""
        return self._activity(self.user[events], self._earlier[events])

    def scores_before(self, event: int) -> Directory:
        """The site's directory with the debiased scores of that moment."""
        whole, rated = self.site.directory, np.flatnonzero(self.level[:event] != CHOSEN)
        middle = (self.scale.low + self.scale.high) / 2
        score = np.full(len(whole), self.rating[rated].mean() if len(rated) else middle)
        high, campaign = np.full(len(whole), float(self.scale.high)), np.zeros(len(whole))
        if len(rated):
            item, users = self.item[rated], Texts(self.user[rated], self.site.activity.names)
            level = self.level[rated].astype(np.uint8)
            past = Site(
                self.site.scoring, Ratings(users, whole.name[item], whole.category[item], self.time[rated], level)
            )
            rows = whole.find(past.directory.keys)
            score[rows], high[rows] = past.directory.score, past.directory.score_high
            campaign[rows] = past.directory.campaign_adjustment
        return replace(whole, score=score, score_high=high, campaign_adjustment=campaign, first_seen=self._first_seen)

    @cached_property
    def _first_seen(self) -> Ints:
        first = np.full(len(self.site.directory), np.iinfo(np.int64).max)
        np.minimum.at(first, self.item, self.time)
        return first

    def _activity(self, users: Ints, lengths: Ints) -> Activity:
        whole = self.site.activity
        events = self._by_user[spans(whole.starts[users], lengths)]
        names = [whole.names[user] for user in users.tolist()]
        columns = self.keys(events), self.time[events], self.level[events], np.zeros(len(events), bool)
        return Activity(whole.users[users], names, starts_of(lengths), *columns, details=self._details[events])

    def __len__(self) -> int:
        return len(self.user)


@dataclass(frozen=True)
class Moment:
    """What is known just before an event. Scores are those of the last refit; counts and means are current."""

    event: int
    recent: Recent
    directory: Directory
    """All items. Those that do not exist yet are unavailable."""
    pools: dict[int, Pool] = field(default_factory=dict)
    """Those made so far, by the `id` of their model."""


@dataclass(frozen=True)
class Period:
    """From one refit to the next."""

    crowd: Activity
    start: Moment
    steps: Iterator[tuple[Moment, Ints]]
    """Each refresh that is followed by tested events, with those events."""

    def fitted(self, timeline: Timeline, settings: RecommendingSettings) -> CrowdModel:
        return refit_crowd(InMemory(self.crowd, self.start.directory), timeline.scale, settings)


def periods(timeline: Timeline, tested: Ints, refit_every: int, refresh_every: int) -> Iterator[Period]:
    """Those that hold any of the sorted `tested` events."""
    for start in np.unique(tested // refit_every * refit_every).tolist():
        moment_at = _moments(timeline, timeline.scores_before(start))
        events = tested[(tested >= start) & (tested < start + refit_every)]
        refreshes, firsts = np.unique(start + (events - start) // refresh_every * refresh_every, return_index=True)
        steps = zip(map(moment_at, refreshes.tolist()), np.split(events, firsts[1:]), strict=True)
        yield Period(timeline.crowd_before(start), moment_at(start), steps)


def _moments(timeline: Timeline, scored: Directory) -> Callable[[int], Moment]:
    """Gives the moment before each event that it is asked about, in rising order."""
    items, counted, recent = len(scored), 0, Recent.empty()
    exists, count, total = np.zeros(items, bool), np.zeros(items, np.int64), np.zeros(items)

    def moment_at(event: int) -> Moment:
        nonlocal counted, exists, count, total, recent
        recent = Recent.concatenate([recent, timeline.recent(slice(counted, event))]).newest()
        item, rating = timeline.item[counted:event], timeline.rating[counted:event]
        rated, counted = ~np.isnan(rating), event
        exists = exists | (np.bincount(item, minlength=items) > 0)
        count = count + np.bincount(item[rated], minlength=items)
        total = total + sums(item[rated], rating[rated], items)
        directory = replace(scored, available=exists, count=count, raw_mean=ratio(total, count, np.nan))
        return Moment(event, recent, directory)

    return moment_at


def evenly(events: Ints, most: int) -> Ints:
    """At most so many of the events, spread evenly."""
    return events[:: -(-len(events) // most) or 1]


def in_some_periods(events: Ints, refit_every: int, most: int) -> Ints:
    """Those of the sorted events that lie in at most so many periods, spread evenly."""
    period = events // refit_every
    held = np.unique(period)
    return (
        events[np.isin(period, held[((np.arange(most) + 0.5) * len(held) / most).astype(int)])] if len(held) else events
    )
