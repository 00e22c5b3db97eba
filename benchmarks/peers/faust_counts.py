"""The counting job in Faust: a Table in memory, which is its fastest store, with a changelog, at least once."""

import asyncio
import gc
import sys

import faust
import orjson
import uvloop

broker, name, source, updates = sys.argv[1:]


async def main() -> None:
    app = faust.App(
        name,
        broker=f"kafka://{broker}",
        topic_partitions=8,
        web_enabled=False,
        producer_linger=0.1,
        producer_max_batch_size=1 << 18,
        broker_max_poll_records=2000,
        stream_buffer_maxsize=32_768,
    )
    inputs = app.topic(f"{source}.ratings", f"{source}.choices", value_serializer="raw")
    shuffle = app.topic(f"{name}-shuffle", key_serializer="raw", value_serializer="raw", internal=True)
    table, done = app.Table("counts"), asyncio.Event()

    @app.agent(inputs)
    async def split(values: faust.Stream) -> None:
        async for value in values:
            event = orjson.loads(value)
            if rating := event.get("rating"):
                await shuffle.send(key=event["item_id"].encode(), value=b"%d" % rating)
            await shuffle.send(key=event["user_id"].encode(), value=b"0")

    @app.agent(shuffle)
    async def add(stream: faust.Stream) -> None:
        remaining = int(updates)
        async for key, value in stream.items():
            owner, rating = key.decode(), int(value)
            counts = table.get(owner) or [0] * (5 if rating else 1)
            counts[rating - 1] += 1
            table[owner] = counts
            remaining -= 1
            if not remaining:
                done.set()

    gc.freeze()
    gc.set_threshold(200_000, 20, 20)
    # Faust would create the topic too late for its first assignment, and then not read it.
    await shuffle.maybe_declare()
    await app.start()
    await done.wait()
    await app.producer.flush()
    await app.consumer.commit()
    print("done", flush=True)
    await asyncio.Event().wait()


uvloop.run(main())
