"""Connecting to one Redis or to a Redis Cluster."""

from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from herdless.errors import HerdlessError, InputError, UnreachableError
from herdless.settings.service import ConnectionSettings

TIMEOUT = 5
Client = Any
"""A Redis or a RedisCluster: their annotations cover the asynchronous clients too, and so fit no caller."""
REDIS_ERRORS = (redis.RedisError, redis.exceptions.RedisClusterException)


def connect(settings: ConnectionSettings) -> Client:
    # No retries: after a lost reply only the stored state can tell what happened, so callers read it again.
    options: dict[str, Any] = {"retry": Retry(NoBackoff(), 0), "protocol": 2, "password": settings.redis_password}
    options |= {"socket_timeout": TIMEOUT, "socket_connect_timeout": TIMEOUT}
    if settings.redis.startswith("rediss:") and settings.redis_ca_file:
        options["ssl_ca_certs"] = str(settings.redis_ca_file)
    try:
        client: Client = redis.Redis.from_url(settings.redis, **options)
    except ValueError:
        raise InputError("--redis must be a URL such as redis://HOST:6379, or rediss://HOST:6379 for TLS") from None
    place = urlsplit(settings.redis).netloc.rpartition("@")[2]
    try:
        info = client.info()
        _refuse_eviction(info, place)
        return redis.RedisCluster.from_url(settings.redis, **options) if info.get("cluster_enabled") else client
    except redis.AuthenticationError:
        raise HerdlessError(f"Redis at {place} refused the password; check --redis or --redis-password") from None
    except REDIS_ERRORS as error:
        raise UnreachableError(
            f"cannot reach Redis at {place} ({error}); start it with `herdless up`, or check --redis"
        ) from None


def is_cluster(client: Client) -> bool:
    return isinstance(client, redis.RedisCluster)


def _refuse_eviction(info: dict[str, Any], place: str) -> None:
    if info.get("maxmemory") and info.get("maxmemory_policy", "").startswith("allkeys"):
        raise HerdlessError(f"Redis at {place} may evict our tables; set its maxmemory-policy to noeviction")
