"""A producer that keeps a site under load, through any fault."""

import threading
import time

from confluent_kafka import Producer

TICK = 0.25
RESEND_EVERY = 50
BURST_RATE = 25_000


class Load(threading.Thread):
    """Sends `rate` records a second, and more during a burst. On exit, Kafka has acknowledged them all."""

    def __init__(self, connection, traffic, rate):
        super().__init__(daemon=True)
        self.connection, self.traffic, self.rate = connection, traffic, rate
        self.sent = self._burst_until = 0
        """Records, without the resent ones."""
        self._ending, self._sending, self._failures = threading.Event(), threading.Lock(), []
        self._producer = Producer(
            {
                "bootstrap.servers": connection.kafka,
                "enable.idempotence": True,
                "linger.ms": 20,
                "compression.type": "lz4",
                "queue.buffering.max.messages": 0,
                "message.timeout.ms": 0,
                "reconnect.backoff.max.ms": 500,
                # So that it leaves a frozen broker as soon as the cluster has, and the workers are what we wait for.
                "topic.metadata.refresh.interval.ms": 500,
                "socket.timeout.ms": 2000,
                "socket.connection.setup.timeout.ms": 2000,
                "sticky.partitioning.linger.ms": 0,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: self._failures.append(error),
                "log_level": 0,
            }
        )

    def burst(self, until):
        """Send fast until so many records have been sent in all."""
        self._burst_until = until

    def wait_for_acknowledgements(self):
        """Until Kafka has all that was sent so far. Nothing more is sent meanwhile."""
        with self._sending:
            assert not self._producer.flush(120), "Kafka did not take all the events"
        assert not self._failures, self._failures[0]

    def run(self):
        ticks = 0
        while (bursting := self.sent < self._burst_until) or not self._ending.is_set():
            ticks, due = ticks + 1, time.monotonic() + TICK
            chunk = self.traffic.chunk(round(TICK * (BURST_RATE if bursting else self.rate)))
            with self._sending:
                for name, values in chunk.items():
                    topic = self.connection.topic(name)
                    for value in values * (1 if ticks % RESEND_EVERY else 2):
                        self._producer.produce(topic, value)
                    self.sent += len(values)
            self._producer.poll(0)
            time.sleep(max(0, due - time.monotonic()))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failed, *_):
        if failed:
            self._burst_until = 0
        self._ending.set()
        self.join()
        if not failed:
            self.wait_for_acknowledgements()
