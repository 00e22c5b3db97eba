"""The Prometheus metrics. docs/monitoring.md lists them from these declarations."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from herdless.http.backend import Backend
from herdless.settings.service import INPUTS
from herdless.tables.control import HEARTBEAT_LIFE, Heartbeat
from herdless.tables.view import View


@dataclass(frozen=True)
class Reading:
    """What is known of a worker at one moment, without asking Redis."""

    heartbeat: Heartbeat
    backend: Backend

    @property
    def trouble(self) -> str | None:
        """Why it is not ready, if it is not."""
        silent = "the agents do not answer" if time.time() - self.heartbeat.time > HEARTBEAT_LIFE else None
        return self.heartbeat.trouble or silent or (None if self.backend.session else self.backend.trouble)

    def of_view(self, read: Callable[[View], float]) -> float | None:
        return read(session.view) if (session := self.backend.session) else None


@dataclass(frozen=True)
class Declared:
    """A counter if its name ends in _total, else a gauge. With a `label`, `read` gives a value for each."""

    name: str
    meaning: str
    read: Callable[[Reading], float | Mapping[str, int] | None]
    label: str | None = None

    def family(self, reading: Reading) -> Metric:
        kind = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        family, value = kind(self.name, self.meaning, labels=[self.label] if self.label else []), self.read(reading)
        if isinstance(value, Mapping):
            for label, count in value.items():
                family.add_metric([label], count)
        elif value is not None:
            family.add_metric([], value)
        return family


def _by_kind(counts: dict[str, int]) -> dict[str, int]:
    """Prometheus sees no increase in a series that first appears above 0."""
    return dict.fromkeys(INPUTS, 0) | counts


DECLARED = (
    Declared("herdless_ready", "1 if the worker is ready.", lambda now: not now.trouble),
    Declared("herdless_events_total", "Events accepted.", lambda now: _by_kind(now.heartbeat.accepted), "kind"),
    Declared("herdless_dead_letters_total", "Records refused.", lambda now: _by_kind(now.heartbeat.refused), "kind"),
    Declared("herdless_skipped_total", "Records that no source wants.", lambda now: now.heartbeat.skipped, "topic"),
    Declared("herdless_published_total", "Records published.", lambda now: now.heartbeat.published, "output"),
    Declared("herdless_lag_records", "Input records that this worker has yet to read.", lambda now: now.heartbeat.lag),
    Declared("herdless_backlog", "1 while a backlog makes recommendations wait.", lambda now: now.heartbeat.backlog),
    Declared(
        "herdless_shards", "Item shards that this worker holds, out of --shards.", lambda now: now.heartbeat.shards
    ),
    Declared("herdless_retries_total", "Errors after which the worker tried again.", lambda now: now.heartbeat.retries),
    Declared(
        "herdless_settings_overruled",
        "1 if the worker was started with other settings for scores or lists than are in force.",
        lambda now: bool(now.heartbeat.overruled),
    ),
    Declared(
        "herdless_refusing_all",
        "1 if the worker has refused the last 20 records of this kind, or more.",
        lambda now: _by_kind(dict.fromkeys(now.heartbeat.refusing, 1)),
        "kind",
    ),
    Declared(
        "herdless_refit_timestamp_seconds",
        "When the site's last refit ended; 0 before the first.",
        lambda now: now.of_view(lambda view: view.fit.ended),
    ),
    Declared(
        "herdless_refit_duration_seconds",
        "How long that refit took.",
        lambda now: now.of_view(lambda view: view.fit.seconds),
    ),
    Declared(
        "herdless_refit_failed",
        "1 if the last refit failed, so that older models are in force.",
        lambda now: now.of_view(lambda view: view.fit.failure is not None),
    ),
    Declared(
        "herdless_corrected_categories",
        "Categories whose scores are corrected for herding.",
        lambda now: now.of_view(lambda view: sum(c.current.model.corrected for c in view.models.categories.values())),
    ),
)
REQUESTS = ("herdless_http_request_seconds", "Time taken to answer HTTP requests.", ("route", "status"))
BUCKETS = (0.0025, 0.005, 0.01, 0.02, 0.05, 0.25, 1, 5)


class Metrics:
    def __init__(self, read: Callable[[], Reading], shared: bool) -> None:
        """If `shared`, the requests are those of all the worker's HTTP processes."""
        self._read, self._registry = read, CollectorRegistry()
        self.requests = Histogram(*REQUESTS, buckets=BUCKETS, registry=None if shared else self._registry)
        if shared:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        self._registry.register(self)

    def collect(self) -> Iterator[Metric]:
        reading = self._read()
        return (declared.family(reading) for declared in DECLARED)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
