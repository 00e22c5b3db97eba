"""The Faust app: one agent for each stage."""

import asyncio
from typing import Any

import faust

from herdless.errors import HerdlessError
from herdless.worker.consumer import transport
from herdless.worker.consumer.rounds import Round, Stage
from herdless.worker.health import Health

RETRY_PAUSE = 0.3


class _App(faust.App):
    async def on_first_start(self) -> None:
        """Faust would make folders for tables of its own. Ours are in Redis."""


def build_app(host: transport.Host) -> faust.App:
    app = _App(
        host.consumer_options["group_id"],
        loop=asyncio.get_running_loop(),
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        stream_wait_empty=False,
        stream_recovery_delay=0,
    )
    app.boot_strategy.enable_kafka_producer = False
    transport.install(app, host)
    for stage in host.stages:
        _declare(app, stage, host)
    return app


def _declare(app: faust.App, stage: Stage, host: transport.Host) -> None:
    async def agent(stream: faust.StreamT[Any]) -> None:
        async for event in stream.events():
            round_, more = transport.round_of(event), False
            try:
                more = await _attempt(stage, round_, host.health)
            except HerdlessError as error:
                host.stop(error)
            finally:
                round_.fetches.clear()
                round_.done.set_result(more)

    app.agent(app.topic(*stage.topics, acks=False), name=stage.name)(agent)


async def _attempt(stage: Stage, round_: Round, health: Health) -> bool:
    """Whatever goes wrong, the stage goes back to its stored state and reads the same records again."""
    with health.watching(stage.name.capitalize()):
        return await stage.process(round_)
    stage.reset()
    await asyncio.sleep(RETRY_PAUSE)
    return False
