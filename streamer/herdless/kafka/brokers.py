"""aiokafka's connections, changed so that a broker that hangs holds up only what needs it. It uses private parts.

A frozen broker accepts connections and answers nothing. Left alone, aiokafka waits a whole request timeout for it,
again and again, and meanwhile connects to no other. Short timeouts would fail on a slow link. So a question that any
broker can answer is put to a second when the first is slow, and we hang up on a broker that the cluster has dropped.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any

from aiokafka.abc import AbstractTokenProvider
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.conn import AIOKafkaConnection, CloseReason, OAuthAuthenticator, collect_hosts
from aiokafka.errors import KafkaConnectionError, KafkaError, SaslAuthenticationFailed, UnsupportedSaslMechanismError
from aiokafka.protocol.metadata import MetadataRequest

from herdless.errors import DeniedError, HerdlessError, UnreachableError
from herdless.kafka.options import kafka_options
from herdless.kafka.tokens import tokens_for
from herdless.settings.service import OAUTHBEARER, ConnectionSettings

SLOW_SECONDS = 1.0
"""After so long without an answer, another broker is asked too."""
CONNECT_SECONDS = 8.0
"""For a connection and its login."""


def client_options(settings: ConnectionSettings) -> dict[str, Any]:
    """For aiokafka's producer and consumer."""
    options = kafka_options(settings)
    if options.get("sasl_mechanism") == OAUTHBEARER:
        options["sasl_oauth_token_provider"] = _TokenProvider(settings)
    return options


def spare_from_hanging(client: AIOKafkaClient) -> None:
    """Call before it starts. Producers and consumers make their own client, and take no class for it."""
    client.__class__ = _Client
    client.connecting = defaultdict(asyncio.Lock)


async def find_broker(settings: ConnectionSettings) -> str:
    """One of the --kafka brokers that answers now and takes our login. Otherwise the error says why there is none."""
    options = client_options(settings)

    async def greet(address: str) -> str:
        ((host, port, _),) = collect_hosts(address)
        connection = _Connection(host, port, request_timeout_ms=1000 * CONNECT_SECONDS, **options)
        try:
            await connection.connect()
            await connection.send(MetadataRequest([]))
        finally:
            connection.close()
        return address

    addresses = options.pop("bootstrap_servers")
    if "sasl_oauth_token_provider" in options:
        await asyncio.to_thread(tokens_for(settings).token)
    try:
        return await _first_answer(partial(greet, address) for address in _shuffled(addresses))
    except SaslAuthenticationFailed, UnsupportedSaslMechanismError:
        raise DeniedError(
            f"Kafka at {settings.kafka} refused the login; check --kafka-sasl and its user, password or token"
        ) from None
    except (OSError, KafkaError) as error:
        refused = isinstance(error, ConnectionRefusedError)
        raise unreachable(settings, "connection refused" if refused else str(error) or "no answer") from None


def unreachable(settings: ConnectionSettings, cause: object) -> UnreachableError:
    return UnreachableError(
        f"cannot reach Kafka at {settings.kafka} ({cause}); start it with `herdless up`, "
        "or check --kafka and its TLS and SASL settings"
    )


class _Client(AIOKafkaClient):  # type: ignore[misc]
    _get_conn_lock = nullcontext()
    """One lock for all brokers, which `connecting` replaces."""
    connecting: dict[tuple[int, int], asyncio.Lock]
    _bootstrap_servers: list[str]

    async def bootstrap(self) -> None:
        async def through(address: str) -> None:
            self._bootstrap_servers = [address]
            await AIOKafkaClient.bootstrap(self)

        await _first_answer(partial(through, address) for address in _shuffled(self._bootstrap_servers))

    async def send(self, node_id: int, request: Any, *, group: int = ConnectionGroup.DEFAULT) -> Any:
        """While the answer is late, keep asking whether its broker is still one of the cluster."""
        timer: asyncio.TimerHandle

        def ask_around() -> None:
            nonlocal timer
            self.force_metadata_update()
            timer = self._loop.call_later(SLOW_SECONDS, ask_around)

        timer = self._loop.call_later(SLOW_SECONDS, ask_around)
        try:
            return await super().send(node_id, request, group=group)
        finally:
            timer.cancel()

    async def _get_conn(self, node_id: int, *, group: int = ConnectionGroup.DEFAULT) -> Any:
        if (connection := self._conns.get((node_id, group))) and connection.connected():
            return connection
        try:
            async with asyncio.timeout(CONNECT_SECONDS), self.connecting[node_id, group]:
                return await super()._get_conn(node_id, group=group)
        except TimeoutError:
            self.force_metadata_update()
            return None

    async def _metadata_update(self, cluster: Any, topics: set[str] | None) -> bool:
        # Asking for a topic that a rebuild has deleted must not create it again.
        request = MetadataRequest(list(topics) if topics else None, allow_auto_topic_creation=False)
        known = {broker.nodeId for broker in self.cluster.brokers()} or {"bootstrap"}
        ask = super().send
        try:
            metadata = await _first_answer(partial(ask, node_id, request) for node_id in _shuffled(known))
        except KafkaError:
            cluster.failed_update(None)
            return False
        if not metadata.brokers:
            return False
        cluster.update_metadata(metadata)
        for node_id, group in list(self._conns):
            if cluster.broker_metadata(node_id) is None:
                self._conns[node_id, group].close(reason=CloseReason.SHUTDOWN)
        return True


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, settings: ConnectionSettings) -> None:
        self._tokens = tokens_for(settings)
        self.extensions = self._tokens.extensions

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._tokens.token)
        except HerdlessError as error:
            # Any other error would end aiokafka's background tasks, where this one makes them try again.
            raise KafkaConnectionError(error) from None


class _BearerLogin(OAuthAuthenticator):  # type: ignore[misc]
    async def step(self, answer: bytes | None) -> Any:
        """A broker accepts a token with an empty answer. aiokafka takes any answer for that."""
        if answer:
            raise SaslAuthenticationFailed(answer)
        return await super().step(answer)


class _Connection(AIOKafkaConnection):  # type: ignore[misc]
    def authenticator_oauth(self) -> _BearerLogin:
        return _BearerLogin(sasl_oauth_token_provider=self._sasl_oauth_token_provider)


async def _first_answer[T](attempts: Iterable[Callable[[], Coroutine[Any, Any, T]]]) -> T:
    """Each attempt starts once the one before has failed or is slow. If all fail, the most telling error is raised."""
    waiting, running = list(attempts), set[asyncio.Task[T]]()
    errors: list[BaseException] = []
    try:
        while waiting or running:
            if waiting:
                running.add(asyncio.create_task(waiting.pop()()))
            done, running = await asyncio.wait(running, timeout=SLOW_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            errors += filter(None, [task.exception() for task in done])
            for task in done:
                if not task.exception():
                    return task.result()
    finally:
        for task in running:
            task.cancel()
    raise min(errors, key=lambda error: isinstance(error, (OSError, KafkaConnectionError)))


def _shuffled[T](some: Iterable[T]) -> list[T]:
    return sorted(some, key=lambda _: random.random())
