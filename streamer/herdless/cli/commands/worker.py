import click

from herdless.cli.options import with_settings
from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import ConnectionSettings, WorkerSettings
from herdless.settings.worker import Settings


@click.command()
@with_settings(
    connection=ConnectionSettings,
    worker=WorkerSettings,
    scoring=ScoringSettings,
    recommending=RecommendingSettings,
    http=HttpSettings,
)
def command(
    connection: ConnectionSettings,
    worker: WorkerSettings,
    scoring: ScoringSettings,
    recommending: RecommendingSettings,
    http: HttpSettings,
) -> None:
    """Run one worker against any Kafka and Redis."""
    from herdless.engine.scoring.model_set import ModelSet
    from herdless.http.access import check_exposure
    from herdless.registry.client import Registry
    from herdless.stack.ports import require_free
    from herdless.worker.log_format import configure_logs
    from herdless.worker.process import run_worker

    # Mistakes in the settings show now, not once the servers answer.
    ModelSet.default(scoring)
    check_exposure(http)
    for format in {connection.output_format, *(source.format for source in connection.inputs)} - {"json"}:
        Registry(connection, format)
    require_free(http.http_port, "--http-port", http.http_host)
    configure_logs(worker.log_format)
    run_worker(Settings(connection, worker, scoring, recommending, http))
