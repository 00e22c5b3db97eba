"""Settings of the private Kafka and Redis that `up` and `demo` start."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from herdless.settings.fields import NamedValues, setting
from herdless.settings.service import ConnectionSettings


@dataclass(frozen=True)
class DownloadSettings:
    cache_dir: Path = setting(platformdirs.user_cache_path("herdless"), "Folder for the downloaded servers.")
    maven_repository: str = setting(
        "https://repo.maven.apache.org/maven2", "Maven repository that Kafka's jars come from.", metavar="URL"
    )
    conda_channel: str = setting(
        "conda-forge", "Conda channel that Java and Redis come from, if PATH lacks them.", metavar="NAME|URL"
    )


@dataclass(frozen=True)
class StackSettings:
    data_dir: Path = setting(platformdirs.user_data_path("herdless"), "Folder for Kafka's and Redis's data and logs.")
    kafka_port: int = setting(9092, "Port of the private Kafka.", low=1, high=65535)
    redis_port: int = setting(6379, "Port of the private Redis.", low=1, high=65535)
    no_worker: bool = setting(False, "Start only the servers, for workers that you run yourself.")


def _as_in_connection(name: str) -> Any:
    return copy.copy(ConnectionSettings.__dataclass_fields__[name])


@dataclass(frozen=True)
class NamingSettings:
    """The part of ConnectionSettings that is still the user's to choose when the servers are ours."""

    prefix: str = _as_in_connection("prefix")
    topics: NamedValues = _as_in_connection("topics")
    fields: NamedValues = _as_in_connection("fields")
    sources: str | None = _as_in_connection("sources")
    schema_registry: str | None = _as_in_connection("schema_registry")
    schema_registry_ca_file: Path | None = _as_in_connection("schema_registry_ca_file")
    output_format: str = _as_in_connection("output_format")
