"""The herdless command, with a check for traps around each step of a worker. The product has no hooks of its own."""

import os
from contextvars import ContextVar
from functools import partialmethod

from aiokafka import AIOKafkaProducer

from herdless.cli.main import main
from herdless.engine.facts.deltas import Deltas
from herdless.kafka.polling import PollingConsumer
from herdless.kafka.producer import BatchProducer
from herdless.tables.control import Control
from herdless.tables.shard import Shards
from herdless.worker.agents.ingest import Ingest
from herdless.worker.agents.items import ItemAgent
from herdless.worker.agents.sharded import ShardAgent
from herdless.worker.agents.users import UserAgent
from herdless.worker.children import Subprocess
from herdless.worker.refit import process as refitter
from tests.chaos.traps import IMPATIENT, NO_OFFSET_CHECK, strike, take

phase = ContextVar("phase", default="elsewhere")


def trap(moment):
    return take(f"{phase.get()} {moment}")


def name_phase(owner, method, name):
    original = getattr(owner, method)

    async def named(*arguments):
        token = phase.set(name)
        try:
            return await original(*arguments)
        finally:
            phase.reset(token)

    setattr(owner, method, named)


def surround(owner, method, name):
    original = getattr(owner, method)

    def surrounded(*arguments, **keywords):
        strike(trap(f"before {name}"))
        result = original(*arguments, **keywords)
        strike(trap(f"after {name}"))
        return result

    setattr(owner, method, surrounded)


def surround_sending():
    send, end_transaction = BatchProducer.send, AIOKafkaProducer.commit_transaction

    async def surrounded_send(producer, outgoing):
        if not outgoing:
            return
        strike(trap("before send"))
        if len(outgoing) > 1 and (action := trap("during send")):
            places = list(outgoing)
            await send(producer, {place: outgoing[place] for place in places[::2]})
            strike(action)
            outgoing = {place: outgoing[place] for place in places[1::2]}
        await send(producer, outgoing)
        strike(trap("after send"))

    async def surrounded_end(producer):
        strike(trap("before transaction ends"))
        await end_transaction(producer)

    BatchProducer.send, AIOKafkaProducer.commit_transaction = surrounded_send, surrounded_end


def swap_refitter():
    create = Subprocess.__init__

    def swapped(child, module, *arguments):
        create(child, "tests.chaos.refitter" if module == refitter.__name__ else module, *arguments)

    Subprocess.__init__ = swapped


if __name__ == "__main__":
    name_phase(Ingest, "process", "ingest")
    name_phase(UserAgent, "apply", "users")
    name_phase(ItemAgent, "apply", "items")
    name_phase(UserAgent, "publish", "lists")
    name_phase(ItemAgent, "publish", "scores")
    name_phase(ShardAgent, "_open", "opening")
    surround(Control, "store_offsets", "commit")
    surround(Shards, "commit", "commit")
    surround(Shards, "claim", "claim")
    surround_sending()
    swap_refitter()
    if os.environ.get(NO_OFFSET_CHECK):
        Deltas.unseen = lambda deltas, high_water: deltas
    if os.environ.get(IMPATIENT):
        PollingConsumer.__init__ = partialmethod(PollingConsumer.__init__, max_poll_interval_ms=2000)
    main()
