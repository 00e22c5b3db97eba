"""From accepted events to the records of the internal topics. Sending the same events again changes nothing."""

from collections.abc import Iterable

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.reviews import Places, placed
from herdless.engine.facts.rules import UserEvents
from herdless.events.batches import Choices, Erasures, Events, Impressions, Ratings
from herdless.kafka.producer import Outgoing, shuffle
from herdless.tables.reader import TableReader


def route(tables: TableReader, batches: Iterable[Events | UserEvents | Descriptions]) -> Outgoing:
    """For the generation of these tables, in which it first notes any reviews' places and choices' kinds."""
    deployment, outgoing, said = tables.deployment, Outgoing(), []
    users, items, shards = deployment.topic("users"), deployment.topic("items"), deployment.shards
    for events in filter(len, batches):
        if isinstance(events, Erasures):
            shuffle(outgoing, users, shards, events, events.key)
            continue
        if not isinstance(events, UserEvents):
            said.append(events if isinstance(events, Descriptions) else Descriptions.of(events))
        if isinstance(events, Choices):
            tables.kinds.add(events.kind.trimmed().values)
        if isinstance(events, Ratings | Choices | Impressions | UserEvents):
            facts = events if isinstance(events, UserEvents) else UserEvents.of(events)
            if facts.details.review.any():
                facts = placed(facts, tables.reviews.add(Places.of(facts)))
            shuffle(outgoing, users, shards, facts, facts.keys)
    if said:
        about = Descriptions.merged(said)
        shuffle(outgoing, items, shards, about, about.keys)
    return outgoing
