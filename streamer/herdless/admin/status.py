"""The state of a deployment at a glance."""

from typing import Any

import msgspec

from herdless.admin.progress import Progress
from herdless.kafka.topics import Topics
from herdless.tables.control import REBUILDING, Heartbeat
from herdless.tables.generations import Generations
from herdless.tables.reader import TableReader


class Status(msgspec.Struct):
    scale: str
    shards: int
    rebuilding: bool
    rebuild: str | None
    """What a rebuild is doing."""
    items: int
    users: int
    lag: int
    """Input records that no worker has read."""
    internal_lag: int
    """Packed records between the agents."""
    unpublished_scores: int
    unpublished_recommendations: int
    dead_letters: int
    workers: list[Heartbeat]
    refit_failure: str | None
    models: list[dict[str, Any]]


def read_status(tables: TableReader, topics: Topics) -> Status:
    progress = Progress(tables, topics)
    rebuild = Generations(tables.client, tables.deployment.prefix).progress()
    if not rebuild and REBUILDING in tables.control.flags():
        rebuild = "waiting for the workers to read what came meanwhile"
    return Status(
        scale=str(tables.scale),
        shards=tables.deployment.shards,
        rebuilding=rebuild is not None,
        rebuild=rebuild,
        items=tables.sizes("items", "about"),
        users=tables.sizes("users", "facts"),
        lag=progress.lag("inputs"),
        internal_lag=progress.lag("users") + progress.lag("items"),
        unpublished_scores=tables.unpublished("items"),
        unpublished_recommendations=tables.unpublished("users"),
        dead_letters=tables.control.dead_letters(),
        workers=tables.control.heartbeats(),
        refit_failure=tables.fits.latest().failure,
        models=tables.model_records(),
    )
