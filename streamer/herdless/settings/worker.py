"""All the settings of a worker, which its child processes get too."""

from dataclasses import dataclass

from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import ConnectionSettings, WorkerSettings


@dataclass(frozen=True)
class Settings:
    connection: ConnectionSettings
    worker: WorkerSettings
    scoring: ScoringSettings
    recommending: RecommendingSettings
    http: HttpSettings
