"""Records that Debezium wrote in `make sources`, and what SQL said of the tables at the end."""

import gzip
import json
from functools import cache
from pathlib import Path

from tests.sources.records import Record

CAPTURED = Path(__file__).with_name("captured.json.gz")
TABLES = "reviews", "products"


@cache
def _captured():
    return json.loads(gzip.decompress(CAPTURED.read_bytes()))


def truth():
    return _captured()["truth"]


def captured(form, table):
    return [
        Record(value and value.encode(), key.encode(), offset, timestamp, partition)
        for partition, offset, timestamp, key, value in _captured()["records"][form][table]
    ]
