"""`herdless up`."""

import time
from dataclasses import asdict, replace

import click

from herdless.cli.options import environment, with_settings
from herdless.errors import InputError
from herdless.settings.flags import connection_flags
from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import WorkerSettings
from herdless.settings.stack import DownloadSettings, NamingSettings, StackSettings


@click.command("up")
@with_settings(
    servers=StackSettings,
    http=HttpSettings,
    scoring=ScoringSettings,
    recommending=RecommendingSettings,
    naming=NamingSettings,
    worker=WorkerSettings,
    downloads=DownloadSettings,
)
def command(
    servers: StackSettings,
    http: HttpSettings,
    scoring: ScoringSettings,
    recommending: RecommendingSettings,
    naming: NamingSettings,
    worker: WorkerSettings,
    downloads: DownloadSettings,
) -> None:
    """Run a private Kafka, Redis and worker until Ctrl-C.

    The servers listen on loopback and keep their data across restarts. The first run fetches them into a cache.
    """
    from herdless.stack.local import LocalStack
    from herdless.stack.ports import require_free

    ports = [servers.kafka_port, servers.redis_port, *([] if servers.no_worker else [http.http_port])]
    if len(set(ports)) < len(ports):
        raise InputError("--kafka-port, --redis-port and --http-port must differ.")
    with LocalStack() as stack:
        stack.claim(servers.data_dir)
        if not servers.no_worker:
            require_free(http.http_port, "--http-port", http.http_host)
        connection = replace(stack.start_servers(servers, downloads), **asdict(naming))
        places = f"Kafka {connection.kafka}, Redis {connection.redis}"
        if servers.no_worker:
            from herdless.kafka.topics import create_topics

            create_topics(connection, worker.shards)
        else:
            variables = environment(connection, worker, scoring, recommending, http)
            places += f", dashboard {stack.start_worker(variables, http)}"
        click.echo(f"herdless is ready: {places}")
        if flags := connection_flags(connection):
            click.echo(f"Give send, status and watch: {flags}")
        click.echo(f"Ratings go to {connection.topic('ratings')}. Data is kept in {servers.data_dir}. Ctrl-C stops.")
        while True:
            stack.check()
            time.sleep(0.2)
