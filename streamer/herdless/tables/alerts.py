"""An item's entry in the `alerts` table: what the alerts topic holds for it."""

from collections.abc import Iterable, Iterator

import msgspec

from herdless.engine.scoring.alerts import Alert

Alerts = dict[str, Alert | None]
"""By record key. None marks a key for which the topic may hold anything, so the next search publishes it."""
Run = tuple[str, list[int], str | None]
"""What tells one state of a campaign from another: its end, its histogram and its verdict."""


def unpack(blob: bytes | None) -> Alerts:
    return msgspec.json.decode(blob, type=Alerts) if blob else {}


def standing(blobs: Iterable[bytes | None]) -> Iterator[Alert]:
    """The alerts in these entries that are not in doubt."""
    for blob in blobs:
        yield from filter(None, unpack(blob).values())


def pack(alerts: Alerts) -> bytes:
    return msgspec.json.encode(alerts)


def news(held: Alerts, found: Alerts) -> Alerts:
    """The records that bring the topic from `held` to `found`, with None for a tombstone.

    A campaign is announced again when its ratings or verdict change, but not each time that the item's score moves.
    """
    gone: Alerts = dict.fromkeys(held.keys() - found.keys())
    return gone | {key: alert for key, alert in found.items() if run_of(alert) != run_of(held.get(key))}


def run_of(alert: Alert | None) -> Run | None:
    return (alert.end, alert.histogram, alert.verdict) if alert else None
