"""Leaving no stale record on the outputs: after partitions are added, a topic is made again, an upgrade or a rebuild.

A key that moves leaves its last record on the old partition. A tombstone there would remove it, but partitions are read
in any order, so a subscriber could meet that tombstone after the key's fresh record. So every record is sent again, and
then all older ones are deleted. Only where Kafka does not let us, or the topic is not ours, are tombstones used.
"""

import logging
from collections.abc import Iterator
from itertools import chain, compress

import numpy as np
from msgspec.structs import replace

from herdless.engine.facts.rules import NEVER
from herdless.engine.scoring.alerts import Alert
from herdless.errors import DeniedError
from herdless.events.texts import keys_of
from herdless.kafka.partitioning import by_partition, hashes
from herdless.kafka.producer import BatchProducer, Record
from herdless.kafka.reading import ISOLATION_LEVELS, read_between
from herdless.kafka.topics import Offsets, Topics
from herdless.tables.control import REBUILDING
from herdless.tables.placement import KEYED, Phase, Placement
from herdless.tables.reader import PAGE, TableReader
from herdless_models.arrays import present

REFUSED_SECONDS = 30.0
"""A refusal to delete may pass. Only one that lasts so long is taken for final."""

log = logging.getLogger(__name__)


def first_placement(tables: TableReader, topics: Topics) -> None:
    """Of tables that have none. Whatever the outputs hold already is in doubt."""
    if not Placement.load(tables.control).layout:
        placement = Placement(topics.layout(KEYED))
        if filled := {name for name in KEYED if any(topics.written([topics.connection.topic(name)]).values())}:
            # New tables send their scores, lists and models anyway, but an alert only if it has changed.
            placement = placement.then(Phase.ADOPTING, resend=frozenset(filled & {"alerts"}))
        placement.store(tables.control, replace=False)


class Placer:
    def __init__(self, tables: TableReader, topics: Topics, producer: BatchProducer) -> None:
        self.tables, self.topics, self._producer = tables, topics, producer

    async def next(self, placement: Placement) -> Placement:
        """Do what is due, and give the placement to store. Doing it twice is harmless."""
        layout = self.topics.layout(KEYED)
        if len(layout) < len(KEYED):
            return placement
        if layout != placement.layout:
            # A topic that a client has had made again has the brokers' defaults.
            self.topics.check_outputs()
            remade = {name for name, (id_, _) in placement.layout.items() if id_ != layout[name][0]}
            return placement.then(Phase.ADOPTING, layout=layout, resend=placement.resend | remade, cut=[])
        if placement.phase is Phase.SETTLED or not self._followed(placement):
            return placement
        if placement.phase is Phase.ADOPTING:
            return await self._audit(placement)
        if refusal := self.topics.cut({(topic, partition): offset for topic, partition, offset in placement.cut}):
            now = self.tables.control.clock()
            if now - (refused_at := placement.refused_at or now) < REFUSED_SECONDS:
                return replace(placement, refused_at=refused_at)
            log.warning("Sending tombstones for records that have moved, as they cannot be deleted: %s", refusal)
            return placement.then(Phase.ADOPTING, cut=[], may_cut=False)
        return placement.then(Phase.SETTLED, resend=frozenset(), cut=[], may_cut=True)

    def _followed(self, placement: Placement) -> bool:
        states, fit = self.tables.states(), self.tables.fits.latest()
        steps = {state.placed for state in states.users + states.items} | ({fit.placed} if fit.version else set())
        return steps == {placement.step} and REBUILDING not in self.tables.control.flags()

    async def _audit(self, placement: Placement) -> Placement:
        await self._producer.start()
        resend, cut = set(placement.resend), Offsets()
        for output in KEYED:
            audit = _Audit(self.tables, self.topics, output, placement)
            try:
                # Stored first, as nothing else would tell a successor that tombstones have been sent for live keys.
                replace(placement, resend=frozenset({*resend, output})).store(self.tables.control)
                await audit.run(self._producer)
            except DeniedError as error:
                log.warning("Stale records on %s cannot be found: %s", audit.topic, error)
                audit.resend = True
            if audit.resend:
                resend.add(output)
            cut |= audit.cut
        phase = Phase.RESENDING if resend else Phase.SETTLED
        places = [(*place, offset) for place, offset in cut.items()]
        return placement.then(phase, resend=frozenset(resend), cut=places, may_cut=placement.may_cut or not resend)


class _Audit:
    """Holds one output against the tables, a partition at a time."""

    def __init__(self, tables: TableReader, topics: Topics, output: str, placement: Placement) -> None:
        self.tables, self.topics, self.output, self.topic = tables, topics, output, topics.connection.topic(output)
        self._partitions = placement.partitions(output)
        self._own = self.topic.startswith(f"{topics.connection.prefix}.")
        self._may_cut = self._own and placement.may_cut
        self.resend = False
        self.cut: Offsets = {}

    async def run(self, producer: BatchProducer) -> None:
        starts, ends = self.topics.starts([self.topic]), self.topics.written([self.topic])
        gone: set[str] = set()
        stale: set[str] = set()
        for place, start in starts.items():
            shown = self._last_records({place: start}, {place: ends[place]})
            for page in _pages(list(shown)):
                ours, live = self._look_up(page)
                gone |= ours - live
                stale |= {key for key in ours - live if shown[key]}
                strays = list(compress(ours, hashes([key.encode() for key in ours]) % self._partitions != place[1]))
                if strays and self._may_cut:
                    self.resend, self.cut = True, ends
                elif strays := [key for key in strays if shown[key]]:
                    self.resend = True
                    await producer.send({place: _tombstones(strays)})
        # A subscriber that is behind the cut must still hear of each deletion.
        for page in _pages(sorted(gone if self.cut else stale)):
            await producer.send(by_partition(self.topic, self._partitions, _tombstones(page)))
            # A key may have come back meanwhile. The tables learn of an alert only after it is sent.
            self.resend |= self.output == "alerts" or bool(self._look_up(page)[1])

    def _last_records(self, start: Offsets, end: Offsets) -> dict[str, bool]:
        """By key, whether its last record has a value, for subscribers of either isolation level."""
        shown: dict[str, bool] = {}
        for isolation in ISOLATION_LEVELS:
            records = chain.from_iterable(read_between(self.topics.connection, start, end, isolation))
            last = {record.key.decode(errors="replace"): record.value is not None for record in records if record.key}
            shown |= {key: has_value or shown.get(key, False) for key, has_value in last.items()}
        return shown

    def _look_up(self, names: list[str]) -> tuple[set[str], set[str]]:
        """The keys that are ours, as others may share the topic, and those of them that should have a record."""
        tables = self.tables
        if self.output == "recommendations":
            users = tables.users(keys_of(names))
            live = set(compress(names, users.activity().lengths))
            known = set(compress(names, present(users.names) | (users.erased_until != NEVER)))
        elif self.output == "scores":
            rated = tables.rated(np.unique(keys_of(names)))
            known = set(rated.about.name.tolist())
            live = set(compress(rated.about.name.tolist(), rated.histogram.sum(axis=1)))
        elif self.output == "alerts":
            about = tables.descriptions(np.unique(keys_of(list(map(Alert.item_in, names)))))
            items, live = set(about.name.tolist()), {alert.key for alert in tables.alerts(about.keys)} & set(names)
            known = {name for name in names if Alert.item_in(name) in items}
        else:
            known = live = set(tables.fits.latest().topic_keys) & set(names)
        # A rebuild may have been told to lose some items and users.
        return set(names) if self._own and tables.deployment.rebuilt else known, live


def _pages(names: list[str]) -> Iterator[list[str]]:
    return (names[first : first + PAGE] for first in range(0, len(names), PAGE))


def _tombstones(names: list[str]) -> list[Record]:
    return [(name.encode(), None, None) for name in names]
