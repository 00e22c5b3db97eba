"""What a rebuild can tell, before it starts, that it would lose."""

from dataclasses import dataclass

from herdless.admin.progress import Progress
from herdless.kafka.topics import Offsets, Topics
from herdless.tables.deployment import RESTORED
from herdless.tables.reader import TableReader


@dataclass(frozen=True)
class Coverage:
    """The records that have had their effect on an export, or on some tables."""

    offsets: Offsets
    """All before these."""
    ids: dict[str, str]
    """Those that the topics had then. An export of format 1 has none."""

    @classmethod
    def of(cls, tables: TableReader) -> Coverage:
        """Some of those records may still be on their way through the internal topics."""
        return cls(tables.control.offsets(), tables.control.topic_ids({}))

    def remade(self, topics: Topics) -> set[str]:
        """The inputs that have been deleted since, in which the offsets mean nothing."""
        ids, ends = topics.ids(topics.inputs), topics.ends(topics.inputs)
        shorter = {place[0] for place, offset in self.offsets.items() if offset > ends.get(place, 0)}
        other = {topic for topic, id_ in self.ids.items() if id_ != ids.get(topic)}
        return (shorter | other) & set(topics.inputs)

    def valid_offsets(self, topics: Topics) -> Offsets:
        valid = set(topics.inputs) - self.remade(topics)
        return {place: offset for place, offset in self.offsets.items() if place[0] in valid}


def gaps(topics: Topics, old: TableReader | None, export: Coverage | None) -> list[str]:
    """What the inputs once held, and neither they nor the export do now.

    What only the old tables can show is left to the comparison with them.
    """
    deleted = Coverage.of(old).remade(topics) if old else set()
    covered = export.valid_offsets(topics) if export else {}
    expired = [
        f"{topic}, partition {partition}, no longer holds offsets {first} to {start - 1}"
        for (topic, partition), start in sorted(topics.starts(topics.inputs).items())
        if start > (first := 0 if topic in deleted else covered.get((topic, partition), 0))
    ]
    if export is None:
        marked = not old and any(topic.endswith(f".{RESTORED}") for topic in topics.internal())
        restored = ["the lost tables were made from an export"] if marked else []
        return [*_deleted(deleted, "it was first read"), *_compacted(topics), *restored, *expired]
    if old:
        progress = Progress(old, topics)
        unseen = deleted and progress.lag("users") + progress.lag("items")
        return _deleted(deleted if unseen else set(), "it was read, and the tables lack its last events") + expired
    internal = topics.ends(topic for topic in topics.internal() if topic.endswith(".users"))
    worked_on = export.ids and any(end > export.offsets.get(place, 0) for place, end in internal.items())
    return _deleted(export.remade(topics) if worked_on else set(), "the export, and events came between") + expired


def _deleted(topics: set[str], since: str) -> list[str]:
    return [f"{topic} has been deleted since {since}" for topic in sorted(topics)]


def _compacted(topics: Topics) -> list[str]:
    """Compaction leaves a topic's first offset as it was, and keeps only one event for each of the producer's keys."""
    kinds = "ratings", "choices", "impressions"
    # A table's latest rows are all that a source of changes needs.
    histories = {each.topic for each in topics.connection.inputs if each.kind in kinds and not each.mapping.changes}
    return [f"{topic} is compacted" for topic in topics.compacted(histories)]
