"""How to reach Kafka. Apart from the clients, so that a process imports only the library that it uses."""

import ssl
from typing import Any

from herdless.settings.service import ConnectionSettings


def kafka_options(settings: ConnectionSettings) -> dict[str, Any]:
    """The options that kafka-python and aiokafka have in common."""
    tls = settings.kafka_tls or settings.kafka_ca_file is not None
    options: dict[str, Any] = {
        "bootstrap_servers": [address.strip() for address in settings.kafka.split(",")],
        "client_id": "herdless",
        "security_protocol": ("SASL_" if settings.kafka_sasl else "") + ("SSL" if tls else "PLAINTEXT"),
    }
    if tls:
        options["ssl_context"] = ssl.create_default_context(cafile=settings.kafka_ca_file)
    if settings.kafka_sasl:
        options["sasl_mechanism"] = settings.kafka_sasl
        options |= {"sasl_plain_username": settings.kafka_username, "sasl_plain_password": settings.kafka_password}
    return options
