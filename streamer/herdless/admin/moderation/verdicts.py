"""A moderator's word on a campaign, as an event for the verdicts topic."""

from typing import Literal

import msgspec
import numpy as np

from herdless.admin.moderation.cases import read_time
from herdless.admin.sending import send_events
from herdless.errors import InputError
from herdless.events.batches import VERDICTS, Verdicts
from herdless.events.texts import Texts
from herdless.events.times import iso_times, now
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings

Word = Literal["fake", "genuine", "undo"]


class SentVerdict(msgspec.Struct):
    """The event that Kafka now has. It takes effect once a worker has read it."""

    item_id: str
    start: str
    end: str
    verdict: Word
    timestamp: str


def send_verdict(
    connection: ConnectionSettings, scale: Scale, item_id: str, start: str, end: str, verdict: Word
) -> SentVerdict:
    times = np.array([now(), read_time(start), read_time(end)])
    if times[2] < times[1]:
        raise InputError("`end` is before `start`")
    if times[2] > times[0]:
        raise InputError("`end` is in the future, and a verdict covers only ratings that have been seen")
    word = np.array([VERDICTS.index(verdict)], np.int8)
    send_events(connection, Verdicts(Texts.of([item_id]), times[:1], times[1:2], times[2:], word), scale)
    timestamp, start, end = iso_times(times)
    return SentVerdict(item_id, start, end, verdict, timestamp)
