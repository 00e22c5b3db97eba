"""Reading dead letters again, as of the time and the place in the log that their records had."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from herdless.admin.sending import send_events
from herdless.errors import InputError
from herdless.events.batches import Choices, Events, Impressions, Ratings
from herdless.kafka.reading import read_topic
from herdless.settings.service import ConnectionSettings
from herdless.sources.dead_letters import DeadLetter
from herdless.sources.order import Inbound, record_times
from herdless.sources.reading import topic_readers
from herdless.tables.reader import TableReader

SLICE = 10_000


@dataclass
class Replayed:
    accepted: int = 0
    """Letters."""
    skipped: int = 0
    erased: int = 0
    """Events left out, as their users have been erased since."""
    refused: Counter[str] = field(default_factory=Counter)
    """Letters, by reason."""


def letters_in_topic(connection: ConnectionSettings) -> Iterator[DeadLetter]:
    for records in read_topic(connection, "dead-letters", from_start=True, follow=False):
        for record in records:
            try:
                yield DeadLetter.from_record(record)
            except ValueError:
                continue  # Somebody else's record.


def letters_in_file(file: Path) -> list[DeadLetter]:
    letters = []
    for number, line in enumerate(file.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        try:
            letters += [DeadLetter.from_line(line)] if line.strip() else []
        except ValueError as error:
            raise InputError(
                f"{file}, line {number}, is not as `herdless watch dead-letters` prints it: {error}"
            ) from None
    return letters


class Replay:
    """The events go to our own input topics, with their times and revisions written out. Repeats change nothing."""

    def __init__(self, connection: ConnectionSettings, tables: TableReader, dry_run: bool) -> None:
        self._connection, self._tables, self._dry_run = connection, tables, dry_run
        self._readers = topic_readers(connection, tables.scale)
        self._json_readers = topic_readers(connection, tables.scale, json_values=True)
        self.outcome = Replayed()

    def replay(self, letters: Iterable[DeadLetter]) -> Replayed:
        usable = filter(self._is_usable, letters)
        while some := sorted(islice(usable, SLICE), key=_how_to_read):
            for (topic, is_json), group in groupby(some, _how_to_read):
                self._replay(topic, is_json, list(group))
        return self.outcome

    def _is_usable(self, letter: DeadLetter) -> bool:
        reader = self._readers.get(letter.topic)
        if reader is None:
            reason = f"no source reads {letter.topic}; give the workers' --config"
        elif letter.truncated:
            reason = "the letter was truncated; put the mended record in its value, and take out `truncated`"
        elif letter.timestamp is None:
            reason = "the letter lacks its record's timestamp; `herdless rebuild` reads the record itself again"
        elif letter.position is None and reader.sources[0].mapping.changes:
            reason = "the letter lacks its position in the log; `herdless rebuild` reads the whole topic in order"
        else:
            return True
        self.outcome.refused[reason] += 1
        return False

    def _replay(self, topic: str, is_json: bool, letters: list[DeadLetter]) -> None:
        times, partitions = record_times(letters), np.array([letter.partition for letter in letters])
        positions = np.array([letter.position or time for letter, time in zip(letters, times.tolist(), strict=True)])
        reader = (self._json_readers if is_json else self._readers)[topic]
        reading = reader.fetch_and_read(Inbound(topic, letters, partitions, times, positions))
        for _, decoded in reading.decoded:
            events = self._not_erased(
                decoded.events.take(np.flatnonzero(~np.isin(decoded.rows, list(reading.refused))))
            )
            if len(events) and not self._dry_run:
                send_events(self._connection, events, self._tables.scale)
        self.outcome.accepted += len(letters) - len(reading.refused) - reading.skipped
        self.outcome.skipped += reading.skipped
        self.outcome.refused.update(reason for _, reason in reading.refused.values())

    def _not_erased(self, events: Events) -> Events:
        """The tables would ignore them, but the input topics would keep their ids for ever."""
        if not isinstance(events, Ratings | Choices | Impressions) or not len(events):
            return events
        keys, rows = np.unique(events.user.keys, return_inverse=True)
        kept = np.flatnonzero(events.time > self._tables.users(keys).erased_until[rows])
        self.outcome.erased += len(events) - len(kept)
        return events.take(kept)


def _how_to_read(letter: DeadLetter) -> tuple[str, bool]:
    """A person mends a value as JSON, whatever its topic's format."""
    return letter.topic, (letter.value or b"").startswith(b"{")
