"""An item's entry in the `alerts` table: what the alerts topic holds for it."""

import msgspec

from herdless.streamer.engine.alerts import Alert

Alerts = dict[str, Alert | None]
"""By record key. None marks a key for which the topic may hold anything, so the next search publishes it."""


def unpack(blob: bytes | None) -> Alerts:
    return msgspec.json.decode(blob, type=Alerts) if blob else {}


def pack(alerts: Alerts) -> bytes:
    return msgspec.json.encode(alerts)


def news(held: Alerts, found: Alerts) -> Alerts:
    """The records that bring the topic from `held` to `found`, with None for a tombstone.

    A burst is announced again when its ratings change, but not each time that the item's score moves.
    """
    gone: Alerts = dict.fromkeys(held.keys() - found.keys())
    return gone | {key: alert for key, alert in found.items() if _run(alert) != _run(held.get(key))}


def doubts(held: Alerts, published: Alerts) -> list[str]:
    """The keys whose last record on the topic is not the one that the table knows of."""
    return [key for key, alert in published.items() if _run(alert) != _run(held.get(key))]


def _run(alert: Alert | None) -> tuple[str, list[int]] | None:
    return (alert.end, alert.histogram) if alert else None
