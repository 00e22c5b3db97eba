"""Dropping the generations that are no longer needed."""

from herdless.kafka.topics import Topics
from herdless.tables.generations import SOURCE_TABLES, Generations
from herdless.tables.reader import TableReader


def tidy(tables: TableReader, topics: Topics) -> bool:
    """Keep these tables, and for a while the facts of the previous ones. False if a rebuild is in the way."""
    current = tables.deployment.generation
    generations = Generations(tables.client, tables.deployment.prefix)
    with generations.exclusively() as held:
        if not held:
            return False
        generations.note_progress("")
        # Listed first, so that a generation that takes over meanwhile is either not among them or noticed.
        keys, internal, previous = list(generations.all_keys()), topics.internal(), generations.previous()
        if tables.replaced():
            return False
        if previous and previous.until < tables.control.clock():
            generations.store_previous(previous := None)
        kept = previous.deployment.generation if previous else current
        for generation, key in keys:
            if generation != current and not (generation == kept and key.rpartition(b":")[2] in SOURCE_TABLES):
                tables.client.unlink(key)
        # The previous generation's topics stay with it, for a Redis that goes back to before the switch.
        topics.delete([topic for topic in internal if topic.split(".")[-2] not in (current, kept)])
    return True
