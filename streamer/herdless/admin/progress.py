"""How far the workers have come with the events that Kafka held at one moment."""

from herdless.kafka.topics import Offsets, Topics
from herdless.tables.reader import TableReader


class Progress:
    """Each stage's end is fixed when the stage before it is through, so live traffic cannot keep it going for ever."""

    def __init__(self, tables: TableReader, topics: Topics) -> None:
        self.tables, self.topics = tables, topics
        self.ends: dict[str, Offsets] = {}

    def unread(self) -> str | None:
        """What has not yet reached the tables, or None."""
        for stage in "inputs", "users", "items":
            if stage not in self.ends:
                self.ends[stage] = self.topics.ends(self._topics(stage))
            if behind := self.lag(stage, self.ends[stage]):
                return f"{behind:,} events to read" if stage == "inputs" else f"{behind:,} batches for the {stage}"
        return None

    def lag(self, stage: str, ends: Offsets | None = None) -> int:
        """Records of the `inputs`, or packed records for the `users` or `items`, that are yet to be stored."""
        if stage == "inputs":
            reached = self.tables.control.offsets()
        else:
            states = getattr(self.tables.states(), stage)
            reached = {(self.tables.deployment.topic(stage), index): state.offset for index, state in enumerate(states)}
        ends = ends or self.topics.ends(self._topics(stage))
        if ends.keys() - reached.keys():
            reached = self.topics.starts(self._topics(stage)) | reached
        return sum(max(0, end - reached[place]) for place, end in ends.items())

    def unpublished(self, side: str) -> bool:
        states = getattr(self.tables.states(), side)
        return any(states[index].published < end for (_, index), end in self.ends[side].items())

    def _topics(self, stage: str) -> list[str]:
        return self.topics.inputs if stage == "inputs" else [self.tables.deployment.topic(stage)]
