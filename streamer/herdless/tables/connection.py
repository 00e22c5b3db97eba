"""Connecting to Redis: one server, the primary among several, the one that Sentinels name, or a Redis Cluster."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.exceptions import NoPermissionError
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError, Sentinel, SentinelConnectionPool

from herdless.errors import DeniedError, InputError, UnreachableError
from herdless.settings.service import ConnectionSettings

TIMEOUT = 5
RECONNECT_SECONDS = 5.0
"""After a failover the old primary may go on answering, and only a new connection finds its successor."""
Client = Any
"""A Redis or a RedisCluster: their annotations cover the asynchronous clients too, and so fit no caller."""
REDIS_ERRORS = (redis.RedisError, redis.exceptions.RedisClusterException)

Address = tuple[str, int]
Options = dict[str, Any]

_cluster_nodes: dict[str, list[Address]] = {}
"""By --redis, the nodes that the cluster last had. They lead back to it when those that were named have died."""


def connect(settings: ConnectionSettings) -> Client:
    nodes = [_options(settings, url) for url in settings.redis_urls]
    with _explained(settings):
        if settings.redis_sentinel:
            client = _through(_sentinels(settings, nodes), settings.redis_sentinel, nodes[0])
        elif settings.redis in _cluster_nodes or _mode(nodes) == b"cluster":
            client = _cluster(settings, nodes)
        elif len(nodes) > 1:
            client = _through(_Replicas(nodes), "", nodes[0])
        else:
            client = _single(nodes[0])
        refuse_eviction(client)
    return client


def is_cluster(client: Client) -> bool:
    return isinstance(client, redis.RedisCluster)


def refuse_eviction(client: Client) -> None:
    """A user without INFO cannot tell. The shards then still notice a table that has been evicted."""
    for node in map(client.get_redis_connection, client.get_primaries()) if is_cluster(client) else [client]:
        with suppress(redis.ResponseError):
            memory = node.info("memory")
            if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
                raise DeniedError("Redis may evict our tables; set its maxmemory-policy to noeviction")


class _Reconnecting(redis.ConnectionPool):
    _reconnect_at = 0.0

    def get_connection(self, *arguments: Any, **options: Any) -> Any:
        if (now := time.monotonic()) > self._reconnect_at:
            self._reconnect_at = now + RECONNECT_SECONDS
            self.disconnect(inuse_connections=False)
        return super().get_connection(*arguments, **options)


class _ReconnectingToPrimary(_Reconnecting, SentinelConnectionPool):
    pass


class _Replicas:
    """Stands in for Sentinels, by asking the servers themselves."""

    def __init__(self, nodes: list[Options]) -> None:
        self._nodes = list(nodes)

    def discover_master(self, _: str) -> Address:
        for node in self._nodes:
            with suppress(redis.RedisError):
                if _hello(node)[b"role"] == b"master":
                    self._nodes.sort(key=lambda other: other is not node)
                    return _address(node)
        raise MasterNotFoundError("none of the servers is a primary")


def _options(settings: ConnectionSettings, url: str) -> Options:
    # No retries: after a lost reply only the stored state can tell what happened, so callers read it again.
    options: Options = {"retry": Retry(NoBackoff(), 0), "protocol": 2, "password": settings.redis_password}
    options |= {"socket_timeout": TIMEOUT, "socket_connect_timeout": TIMEOUT}
    if url.startswith("rediss:"):
        files = {"ca_certs": settings.redis_ca_file, "certfile": settings.redis_cert_file}
        files["keyfile"] = settings.redis_key_file
        options |= {f"ssl_{name}": str(path) for name, path in files.items() if path}
    try:
        return options | dict(parse_url(url))
    except ValueError:
        raise InputError(
            "--redis must be a URL such as redis://HOST:6379, or rediss://HOST:6379 for TLS, "
            "or several such URLs separated by commas"
        ) from None


def _address(node: Options) -> Address:
    return node.get("host", "localhost"), node.get("port", 6379)


def _for_any_address(node: Options) -> Options:
    options = {name: value for name, value in node.items() if name not in ("host", "port", "connection_class")}
    return options | ({"ssl": True} if node.get("connection_class") is redis.SSLConnection else {})


def _single(node: Options) -> Client:
    return redis.Redis.from_pool(_Reconnecting(**node))


def _hello(node: Options) -> dict[bytes, Any]:
    """Unlike INFO and ROLE, this is open to every user."""
    with _single(node) as client:
        answer = client.execute_command("HELLO")
    return dict(zip(answer[::2], answer[1::2], strict=True))


def _mode(nodes: list[Options]) -> bytes:
    """Of the first that answers."""
    try:
        mode: bytes = _hello(nodes[0])[b"mode"]
    except redis.ConnectionError, redis.TimeoutError:
        if len(nodes) == 1:
            raise
        return _mode(nodes[1:])
    if mode == b"sentinel":
        raise InputError("--redis names a Sentinel; give the name of its primary with --redis-sentinel")
    return mode


def _sentinels(settings: ConnectionSettings, nodes: list[Options]) -> Sentinel:
    login = {"username": None, "password": settings.redis_sentinel_password, "db": 0}
    return Sentinel(list(map(_address, nodes)), sentinel_kwargs=_for_any_address(nodes[0]) | login)


def _through(finder: Sentinel | _Replicas, name: str, node: Options) -> Client:
    pool = _ReconnectingToPrimary(name, finder, **_for_any_address(node))  # type: ignore[no-untyped-call]
    client: Client = redis.Redis.from_pool(pool)
    client.execute_command("HELLO")
    return client


def _cluster(settings: ConnectionSettings, nodes: list[Options]) -> Client:
    addresses: Sequence[Address] = [*map(_address, nodes), *_cluster_nodes.get(settings.redis, [])]
    options = {name: value for name, value in _for_any_address(nodes[0]).items() if (name, value) != ("db", 0)}
    client: Client = redis.RedisCluster(startup_nodes=[ClusterNode(*address) for address in addresses], **options)
    _cluster_nodes[settings.redis] = [(node.host, node.port) for node in client.get_nodes()]
    return client


@contextmanager
def _explained(settings: ConnectionSettings) -> Iterator[None]:
    place = ", ".join(url.rpartition("@")[2].rpartition("//")[2].partition("?")[0] for url in settings.redis_urls)
    try:
        yield
    except redis.AuthenticationError:
        raise DeniedError(f"Redis at {place} refused the password; check --redis or --redis-password") from None
    except NoPermissionError as error:
        raise DeniedError(f"Redis at {place} denies permission ({error}); docs/deployment.md lists the ACL") from None
    except REDIS_ERRORS as error:
        raise UnreachableError(
            f"cannot reach Redis at {place} ({error}); start it with `herdless up`, or check --redis"
        ) from None
