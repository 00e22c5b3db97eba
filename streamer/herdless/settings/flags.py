"""How to tell someone where a deployment is."""

import re
import shlex

from herdless.settings.service import ConnectionSettings


def connection_flags(connection: ConnectionSettings) -> str:
    """What a command such as `send` needs to find this deployment, for a shell. Logins are left out."""
    own, usual = _places(connection), _places(ConnectionSettings())
    return " ".join(f"--{name} {shlex.quote(value)}" for name, value in own.items() if value != usual[name])


def _places(connection: ConnectionSettings) -> dict[str, str]:
    redis = [re.sub(r"(?<=//).*@", "", url, flags=re.DOTALL).partition("?")[0] for url in connection.redis_urls]
    return {
        "kafka": connection.kafka,
        "redis": ",".join(redis),
        "redis-sentinel": connection.redis_sentinel or "",
        "prefix": connection.prefix,
    }
