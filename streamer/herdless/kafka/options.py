"""How to reach Kafka. Apart from the clients, so that a process imports only the library that it uses."""

import ssl
from typing import Any

from herdless.errors import InputError
from herdless.settings.service import AWS_MSK_IAM, OAUTHBEARER, ConnectionSettings


def kafka_options(settings: ConnectionSettings) -> dict[str, Any]:
    """The options that kafka-python and aiokafka have in common. Each has a token provider of its own."""
    tls = settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file or settings.kafka_sasl == AWS_MSK_IAM
    options: dict[str, Any] = {
        "bootstrap_servers": [address.strip() for address in settings.kafka.split(",")],
        "client_id": "herdless",
        "security_protocol": ("SASL_" if settings.kafka_sasl else "") + ("SSL" if tls else "PLAINTEXT"),
    }
    if tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_sasl in (OAUTHBEARER, AWS_MSK_IAM):
        options["sasl_mechanism"] = OAUTHBEARER
    elif settings.kafka_sasl:
        options["sasl_mechanism"] = settings.kafka_sasl
        options |= {"sasl_plain_username": settings.kafka_username, "sasl_plain_password": settings.kafka_password}
    return options


def _tls_context(settings: ConnectionSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
    except OSError as error:
        raise InputError(f"--kafka-ca-file must hold a certificate in PEM form ({error})") from None
    if settings.kafka_cert_file:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(
                settings.kafka_cert_file, settings.kafka_key_file, settings.kafka_key_password or ""
            )
        except OSError as error:
            raise InputError(
                "--kafka-cert-file and --kafka-key-file must hold a certificate and its key in PEM form, "
                f"and an encrypted key needs --kafka-key-password ({error})"
            ) from None
    return context
