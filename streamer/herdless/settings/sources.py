"""A site's own topics, as the `[[sources]]` of a config file describe them."""

import difflib
import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from herdless.errors import InputError
from herdless.settings.mapping import FIELDS, Mapping

FORMATS = ("json", "avro", "protobuf")
ENVELOPES = ("debezium",)
KEYS = ("topic", "kind", "format", "envelope", *Mapping.KEYS)


@dataclass(frozen=True)
class Source:
    """One kind of event in one topic. `mapping.changes` says whether its records are Debezium's."""

    topic: str
    mapping: Mapping
    format: str = "json"

    @property
    def kind(self) -> str:
        return self.mapping.kind


@cache
def parse_sources(text: str) -> tuple[Source, ...]:
    """From a JSON list of the tables."""
    try:
        tables = json.loads(text)
    except ValueError:
        tables = None
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("write each source as a [[sources]] table, with two brackets, in the --config file")
    sources: list[Source] = []
    for number, table in enumerate(tables, 1):
        try:
            sources.append(_agreeing(_source(table), sources))
        except InputError as error:
            raise InputError(f"source {number}: {error}") from None
    return tuple(sources)


def _source(table: dict[str, Any]) -> Source:
    for key in sorted(table.keys() - set(KEYS)):
        likely = difflib.get_close_matches(key, KEYS, 1)
        hint = f"try {likely[0]}" if likely else "settings for the whole service go above the first [[sources]]"
        raise InputError(f"a source has no setting {key}; {hint}")
    if not isinstance(table.get("topic"), str) or not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", table["topic"]):
        raise InputError('it needs the name of one topic, as in topic = "reviews"')
    for key, default, choices in (
        ("kind", None, FIELDS),
        ("format", "json", FORMATS),
        ("envelope", "debezium", ENVELOPES),
    ):
        if table.get(key, default) not in tuple(choices):
            raise InputError(f"{key} must be {' or '.join(choices)}")
    mapping = Mapping.from_table(table["kind"], table, changes="envelope" in table)
    return Source(table["topic"], mapping, table.get("format", "json"))


def _agreeing(source: Source, earlier: list[Source]) -> Source:
    for other in earlier:
        if other == source:
            raise InputError("it repeats an earlier one")
        alike = other.format == source.format and other.mapping.changes == source.mapping.changes
        if other.topic == source.topic and not alike:
            raise InputError(f"the sources of {source.topic} must have the same format and envelope")
    return source
