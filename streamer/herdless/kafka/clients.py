"""kafka-python's clients from the connection settings, for commands and for asking about topics."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.consumer.fetcher import Fetcher
from kafka.errors import AuthorizationError, BrokerNotAvailableError, KafkaError, UnknownBrokerIdError
from kafka.net.sasl.oauth import AbstractTokenProvider

from herdless.errors import DeniedError
from herdless.kafka.brokers import CONNECT_SECONDS, find_broker, unreachable
from herdless.kafka.options import kafka_options
from herdless.kafka.tokens import Tokens, tokens_for
from herdless.settings.service import OAUTHBEARER, ConnectionSettings

_CONNECT_MS = round(1000 * CONNECT_SECONDS)
_BROKER_AWAY = BrokerNotAvailableError, UnknownBrokerIdError
"""kafka-python takes these for final, though a partition that is between leaders causes them."""

# kafka-python logs every attempt to reconnect. Its errors reach the user through `explained`.
logging.getLogger("kafka").setLevel(logging.CRITICAL)
AbstractTokenProvider.register(Tokens)


class PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """A private part of kafka-python, whose version is pinned for it."""

    def _contains_abort_marker(self, batch: Any) -> bool:
        """The library's own test fails on a marker that compaction has emptied."""
        return bool(batch.is_control_batch and (marker := next(batch, None)) and marker.abort)


@contextmanager
def explained(settings: ConnectionSettings) -> Iterator[None]:
    """Turn kafka-python's errors into ones that name the remedy."""
    try:
        yield
    except AuthorizationError as error:
        raise DeniedError(
            f"Kafka at {settings.kafka} denies permission ({error}); docs/deployment.md lists the ACLs to grant"
        ) from None
    except KafkaError as error:
        if error.retriable or isinstance(error, _BROKER_AWAY):
            raise unreachable(settings, error) from None
        raise DeniedError(f"Kafka at {settings.kafka} answered {error}") from None


def answering_broker(settings: ConnectionSettings) -> str:
    """kafka-python would wait out its timeout on one silent broker, and hide a refused login behind that timeout."""
    # A thread, as the caller's own may be running an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, find_broker(settings)).result()


def _client(kind: type[Any], settings: ConnectionSettings, options: dict[str, Any]) -> Any:
    own = kafka_options(settings) | {"bootstrap_timeout_ms": _CONNECT_MS, "reconnect_backoff_max_ms": 1000}
    own["bootstrap_servers"] = [answering_broker(settings)]
    if own.get("sasl_mechanism") == OAUTHBEARER:
        own["sasl_oauth_token_provider"] = tokens_for(settings)
    with explained(settings):
        return kind(**own | options)


def producer(settings: ConnectionSettings, **options: Any) -> KafkaProducer:
    own = {"linger_ms": 20, "batch_size": 512 * 1024, "allow_auto_create_topics": False}
    return _client(KafkaProducer, settings, own | options)


def consumer(settings: ConnectionSettings, **options: Any) -> KafkaConsumer:
    own = {"isolation_level": "read_committed", "allow_auto_create_topics": False}
    client = _client(KafkaConsumer, settings, own | options)
    client._fetcher.PartitionRecords = PartitionRecords
    return client


def admin(settings: ConnectionSettings) -> KafkaAdminClient:
    # It forgets a broker that the cluster has dropped, and hears of its return only from this periodic refresh.
    return _client(KafkaAdminClient, settings, {"request_timeout_ms": _CONNECT_MS, "metadata_max_age_ms": 3000})
