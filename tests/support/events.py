"""Events as dicts, turned into the engine's columns."""

import json

import numpy as np

from herdless.events.decoding import Decoder
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale

RECORD_TIME = 1_800_000_000 * 10**6


def decode(kind, events, scale=None, names=()):
    """An event is a dict, or the bytes of a record."""
    values = [json.dumps(event).encode() if isinstance(event, dict) else event for event in events]
    return Decoder(Mapping.from_flag(kind, names), scale or Scale()).decode(values, np.full(len(values), RECORD_TIME))


def columns(kind, events):
    decoded = decode(kind, events)
    assert not decoded.refused
    return decoded.events
