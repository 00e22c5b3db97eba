"""All the settings of a worker, which its child processes get too."""

from dataclasses import dataclass

from herdless.streamer.settings.http import HttpSettings
from herdless.streamer.settings.recommending import RecommendingSettings
from herdless.streamer.settings.scoring import ScoringSettings
from herdless.streamer.settings.service import ConnectionSettings, WorkerSettings


@dataclass(frozen=True)
class Settings:
    connection: ConnectionSettings
    worker: WorkerSettings
    scoring: ScoringSettings
    recommending: RecommendingSettings
    http: HttpSettings
