"""Kafka clients from the connection settings."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from traceback import walk_tb
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.cluster import collect_hosts
from kafka.consumer.fetcher import Fetcher
from kafka.errors import (
    BrokerNotAvailableError,
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    SaslAuthenticationFailedError,
    UnknownBrokerIdError,
)

from herdless.errors import HerdlessError, UnreachableError
from herdless.kafka.options import kafka_options
from herdless.settings.service import ConnectionSettings

CONNECT_TIMEOUT_MS = 8000
KNOCK_SECONDS = 0.5
_BROKER_AWAY = BrokerNotAvailableError, UnknownBrokerIdError
"""kafka-python takes these for final, though a partition that is between leaders causes them."""

# kafka-python logs every attempt to reconnect. Its errors reach the user through `explained`.
logging.getLogger("kafka").propagate = False
logging.getLogger("kafka").setLevel(logging.WARNING)


def _is_abort_marker(_: object, batch: Any) -> bool:
    """kafka-python's own test fails on a marker that compaction has emptied."""
    return bool(batch.is_control_batch and (marker := next(batch, None)) and marker.abort)


Fetcher.PartitionRecords._contains_abort_marker = _is_abort_marker


@contextmanager
def explained(settings: ConnectionSettings) -> Iterator[None]:
    """Turn kafka-python's errors into ones that name the remedy."""
    try:
        yield
    except SaslAuthenticationFailedError:
        raise HerdlessError(
            f"Kafka at {settings.kafka} refused the login; check --kafka-sasl, --kafka-username and --kafka-password"
        ) from None
    except KafkaError as error:
        if not (error.retriable or isinstance(error, _BROKER_AWAY)):
            raise HerdlessError(f"Kafka at {settings.kafka} answered {error}") from None
        raise UnreachableError(
            f"cannot reach Kafka at {settings.kafka} ({error}); start it with `herdless up`, "
            "or check --kafka and its TLS and SASL settings"
        ) from None


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    """kafka-python only logs why it could not connect, even if its login was refused, and raises a bare timeout."""
    heard, logger = BufferingHandler(10_000), logging.getLogger("kafka.net.manager")
    logger.addHandler(heard)
    try:
        yield
    except KafkaTimeoutError as timeout:
        causes = [part for line in heard.buffer for part in line.args or () if isinstance(part, Exception)]
        # Kafka hangs up after a refusal, and kafka-python often loses the answer. Once might be a broker's crash.
        if sum(map(_ended_login, causes)) > 1 or SaslAuthenticationFailedError in map(type, causes):
            raise SaslAuthenticationFailedError from None
        cause = causes[0] if causes else timeout
        raise (cause if isinstance(cause, KafkaError) and cause.retriable else KafkaConnectionError(cause)) from None
    finally:
        logger.removeHandler(heard)


def _ended_login(cause: Exception) -> bool:
    steps = [frame.f_code.co_name for frame, _ in walk_tb(cause.__traceback__)]
    return isinstance(cause, KafkaConnectionError) and "_sasl_authenticate" in steps


def _knock(brokers: str) -> None:
    """Raise if every broker is plainly absent, where kafka-python would try again until its timeout."""
    refusals = []
    for host, port, _ in collect_hosts(brokers):
        try:
            socket.create_connection((host, port), KNOCK_SECONDS).close()
            return
        except TimeoutError:
            return  # It may only be slow.
        except OSError as error:
            refusals.append(error.strerror or str(error))
    raise KafkaConnectionError(min(refusals))


def _client(kind: type[Any], settings: ConnectionSettings, options: dict[str, Any]) -> Any:
    patience = {"bootstrap_timeout_ms": CONNECT_TIMEOUT_MS, "reconnect_backoff_max_ms": 1000}
    with explained(settings), _naming_the_cause():
        _knock(settings.kafka)
        return kind(**kafka_options(settings) | patience | options)


def producer(settings: ConnectionSettings, **options: Any) -> KafkaProducer:
    return _client(KafkaProducer, settings, {"linger_ms": 20, "batch_size": 512 * 1024, **options})


def consumer(settings: ConnectionSettings, **options: Any) -> KafkaConsumer:
    return _client(KafkaConsumer, settings, {"isolation_level": "read_committed", **options})


def admin(settings: ConnectionSettings) -> KafkaAdminClient:
    return _client(KafkaAdminClient, settings, {"request_timeout_ms": CONNECT_TIMEOUT_MS})
