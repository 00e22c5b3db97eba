"""A rebuild from start to end. Until its last step it changes nothing that is in use."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from aiokafka.errors import KafkaError
from msgspec.structs import replace
from redis.lock import Lock

from herdless.admin.gaps import Coverage, gaps
from herdless.errors import HerdlessError, InputError
from herdless.events.decoding import Decoder
from herdless.kafka.topics import Topics
from herdless.rebuild.comparing import compare
from herdless.rebuild.exports import Export
from herdless.rebuild.switching import carry_models, dead_letters_sent, fence, finish_erasures, hand_over
from herdless.settings.http import HttpSettings
from herdless.settings.mapping import Mapping
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import ConnectionSettings, WorkerSettings
from herdless.settings.worker import Settings
from herdless.tables.connection import REDIS_ERRORS, Client, connect
from herdless.tables.deployment import Deployment
from herdless.tables.generations import BUILD_LEASE_SECONDS, Generations
from herdless.tables.in_force import in_force, with_input_settings
from herdless.tables.reader import TableReader
from herdless.tables.shard import FencedError
from herdless.worker.building.builder import Builder
from herdless.worker.building.inputs import reading_inputs
from herdless.worker.building.loopback import Loopback

SHOWN_GAPS = 5


@dataclass(frozen=True)
class Request:
    scale: Scale | None = None
    shards: int | None = None
    export: Path | None = None
    revert: bool = False
    accept_loss: bool = False


@dataclass(frozen=True)
class Outcome:
    deployment: Deployment
    compared: bool
    lost: list[str]


def rebuild(connection: ConnectionSettings, request: Request, show: Callable[[str], None] = lambda _: None) -> Outcome:
    client = connect(connection)
    connection = with_input_settings(client, connection)
    generations = Generations(client, connection.prefix)

    def say(doing: str) -> None:
        generations.note_progress(doing)
        show(doing)

    show("waiting for its turn")
    with generations.exclusively(BUILD_LEASE_SECONDS + 1) as held, Topics(connection) as topics:
        if not held:
            raise HerdlessError("another rebuild is running; `herdless status` shows how far it is")
        job = _Rebuild(client, topics, request, say)
        try:
            return asyncio.run(job.run(held))
        except (FencedError, KafkaError, TimeoutError, *REDIS_ERRORS) as error:
            raise HerdlessError(f"the rebuild was cut short ({error}); nothing is lost, so run it again") from None
        finally:
            with suppress(*REDIS_ERRORS):
                if job.new.replaced():
                    generations.drop(job.new.deployment.generation)
                generations.note_progress("")


class _Rebuild:
    def __init__(self, client: Client, topics: Topics, request: Request, say: Callable[[str], None]) -> None:
        self.topics, self.request, self._say = topics, request, say
        self._lost: list[str] = []
        prefix = topics.connection.prefix
        current = Deployment.load(client, prefix)
        self.old = TableReader(client, current) if current else None
        self.exports = [Export.in_folder(request.export)] if request.export else []
        scale, shards = request.scale, request.shards
        if request.revert:
            previous = Generations(client, prefix).previous()
            if previous is None or previous.deployment == current:
                raise InputError("there are no previous tables to go back to; they are kept for a day after a rebuild")
            self.exports.append(Export.of(TableReader(client, previous.deployment)))
            scale, shards = previous.deployment.scale, previous.deployment.shards
        scale = scale or (current.scale if current else self.exports[0].scale if self.exports else None)
        if scale is None:
            raise InputError("Redis has no tables to take the scale from; give it with --scale, such as --scale 1:5")
        new = current.successor(scale, shards) if current else Deployment.new(prefix, scale, shards, rebuilt=True)
        self.new = TableReader(client, new)

    async def run(self, held: Lock) -> Outcome:
        old, new, topics = self.old, self.new, self.topics
        self._say("checking the inputs")
        self._give_up(gaps(topics, old, self._coverage())[:SHOWN_GAPS])
        topics.require(["Delete"], topics.internal())
        topics.create_public(new.deployment.shards)
        new.control.topic_ids(topics.ids(topics.inputs))
        if old:
            carry_models(old, new)
        else:
            new.control.store_reported(topics.cluster.committed(new.deployment.prefix))
        async with reading_inputs(topics.connection) as inputs:
            builder = Builder(Loopback(self._settings(), new, topics), inputs, self._say)
            await builder.open()
            for export in self.exports:
                await self._load(export, builder)
            await builder.catch_up()
            if old:
                await self._compare(old, builder)
            else:
                self._check_refusals(builder.context.accepted, builder.context.refused)
            self._say("scoring the items")
            await builder.derive()
            await builder.catch_up()
        self._say("switching")
        new.deployment = replace(new.deployment, restored=bool(self.exports))
        topics.create_internal(new.deployment)
        builder.finish()
        hand_over(old, new, topics, held)
        if old:
            await fence(old.deployment, new.deployment, topics.connection)
            finish_erasures(old, new.deployment, topics)
        return Outcome(new.deployment, old is not None, self._lost)

    def _settings(self) -> Settings:
        scoring = ScoringSettings(scale=self.new.scale)
        default = Settings(self.topics.connection, WorkerSettings(), scoring, RecommendingSettings(), HttpSettings())
        return in_force(self.new.client, default)

    def _coverage(self) -> Coverage | None:
        if self.old and self.old.deployment.restored:
            return Coverage.of(self.old)
        return self.exports[-1].coverage if self.exports else None

    async def _compare(self, old: TableReader, builder: Builder) -> None:
        missing = await compare(old, builder, self._say)
        if missing and old.deployment.restored:
            # What they took from an export is on no input, so they are its only source now.
            self.exports.append(Export.of(old))
            await self._load(self.exports[-1], builder)
            await builder.catch_up()
            missing = await compare(old, builder, self._say)
        self._give_up([f"{count:,} {what} that the present tables have" for what, count in missing.items()])

    async def _load(self, export: Export, builder: Builder) -> None:
        loaded, refused = 0, Counter[str]()
        for kind, lines in export.batches:
            decoded = Decoder(Mapping(kind), self.new.scale).decode(lines, np.zeros(len(lines), np.int64))
            refused.update(decoded.refused.values())
            await builder.load(decoded.events)
            self._say(f"loading saved events, {(loaded := loaded + len(lines)):,} so far")
        self._give_up([f"{count:,} saved events, as {why}" for why, count in refused.most_common(SHOWN_GAPS)])

    def _check_refusals(self, accepted: Counter[str], refused: Counter[str]) -> None:
        """With no tables to compare with, only the dead letters can show a wrong scale or wrong field names."""
        letters = dead_letters_sent(self.topics)
        # Records that no worker had read have been counted as dead letters. They are no loss, unless most are refused.
        suspect = refused.total() - (self.new.control.dead_letters() if accepted.total() > refused.total() else 0)
        if suspect > letters:
            self._give_up([f"{suspect - letters:,} records that the --scale, --fields and --config given would refuse"])

    def _give_up(self, lost: list[str]) -> None:
        if lost and not self.request.accept_loss:
            saving = "Save what the tables hold with `herdless export FOLDER` and run" if self.old else "Run"
            raise InputError(
                f"a rebuild would lose events: {'; '.join(lost)}. Nothing has changed. {saving} `herdless rebuild "
                "--from FOLDER` with a recent export, or go on without those events with --accept-loss."
            )
        self._lost += lost
