"""One campaign with its ratings and their raters. It is the only view of a campaign that names users."""

from collections import defaultdict

import msgspec
import numpy as np

from herdless.admin.moderation.queue import Found, campaigns_of
from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.facts.logs import Logs
from herdless.engine.facts.rules import code_of
from herdless.engine.scoring.alerts import Alert
from herdless.engine.scoring.model_set import ModelSet
from herdless.errors import InputError
from herdless.events.texts import keys_of
from herdless.events.times import iso_times, parse_iso
from herdless.pages.campaigns import CurrentAlert
from herdless.tables.reader import TableReader
from herdless_models.arrays import find

NAMED_CAMPAIGNS = 5


class NoCampaignError(InputError):
    pass


class OtherCampaign(msgspec.Struct):
    item_id: str
    title: str | None
    start: str
    verdict: str | None


class CampaignRating(msgspec.Struct):
    """Its rater had given `earlier_ratings` before it, counted up to 3, and has `ratings` now.

    They are in `other_campaigns` more, of which `campaigns` are the latest five.
    """

    user_id: str
    rating: float
    timestamp: str
    earlier_ratings: int
    ratings: int
    other_campaigns: int
    campaigns: list[OtherCampaign]


class Case(msgspec.Struct):
    """A campaign, and a page of its ratings, oldest first."""

    alert: CurrentAlert
    ratings: list[CampaignRating]


def find_campaign(tables: TableReader, models: ModelSet, item_id: str, time: str | None) -> Found:
    """The item's campaign that was under way at that time, or without one its only campaign. Raises InputError."""
    found = list(campaigns_of(tables, models, keys_of([item_id])))
    if time is None and len(found) > 1:
        raise InputError(f"item {item_id!r} has {len(found)} campaigns; give the start of one: {_starts(found)}")
    wanted = found if time is None else [each for each in found if _covers(each.alert, read_time(time))]
    if not wanted:
        others = f" at {time}; its campaigns start at {_starts(found)}" if found else ""
        raise NoCampaignError(f"item {item_id!r} has no campaign{others}")
    return wanted[-1]


def read_case(tables: TableReader, found: Found, count: int, offset: int = 0) -> Case:
    places = np.arange(len(found.ratings.user))[offset : offset + count]
    page = found.ratings.at(places, np.array([0, len(places)]))
    return Case(found.alert, _described(tables, page, found.alert) if len(places) else [])


def read_time(text: str) -> int:
    try:
        return parse_iso(text)
    except ValueError, OverflowError:
        raise InputError(f"{text[:60]!r} is not a time such as 2026-03-01T12:00:00Z") from None


def _described(tables: TableReader, page: Logs, own: Alert) -> list[CampaignRating]:
    users = tables.users(np.sort(page.user))
    activity, rows = users.activity(), find(users.keys, page.user)
    others = _campaigns_by_rater(activity, [alert for alert in tables.alerts() if alert.key != own.key])
    # An erasure reaches the user's facts a moment before it reaches the item's log.
    known = (page.times > users.erased_until[rows]) & (activity.lengths[rows] > 0)
    columns = rows, code_of(page.stamp), np.array(iso_times(page.times)), page.earlier
    return [
        CampaignRating(
            user_id=users.names[row],
            rating=tables.scale.values[level],
            timestamp=time,
            earlier_ratings=earlier,
            ratings=int(np.count_nonzero(activity.level[activity.starts[row] : activity.starts[row + 1]] != CHOSEN)),
            other_campaigns=len(others[row]),
            campaigns=[OtherCampaign(a.item_id, a.title, a.start, a.verdict) for a in others[row][-NAMED_CAMPAIGNS:]],
        )
        for row, level, time, earlier in zip(*(column[known].tolist() for column in columns), strict=True)
    ]


def _campaigns_by_rater(activity: Activity, alerts: list[Alert]) -> dict[int, list[Alert]]:
    """By row, the campaigns that hold one of the user's ratings: in their time, and at their end of the scale."""
    keys, by_item, by_rater = keys_of([alert.item_id for alert in alerts]), defaultdict(list), defaultdict(list)
    for key, alert in zip(keys.tolist(), alerts, strict=True):
        by_item[key].append(alert)
    for at in np.flatnonzero(np.isin(activity.item, keys) & (activity.level != CHOSEN)):
        row = int(activity.starts.searchsorted(at, "right")) - 1
        for alert in by_item[int(activity.item[at])]:
            if alert.histogram[activity.level[at]] and _covers(alert, int(activity.time[at])):
                by_rater[row].append(alert)
    return by_rater


def _covers(alert: Alert, time: int) -> bool:
    return parse_iso(alert.start) <= time <= parse_iso(alert.end)


def _starts(found: list[Found]) -> str:
    return ", ".join(each.alert.start for each in found[-NAMED_CAMPAIGNS:])
