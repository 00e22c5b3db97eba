"""`herdless demo`."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from herdless.cli.options import environment, with_settings
from herdless.cli.parameters import INPUT
from herdless.errors import InputError
from herdless.settings.files import FileSettings
from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import ConnectionSettings, WorkerSettings
from herdless.settings.stack import DownloadSettings, StackSettings

if TYPE_CHECKING:
    from herdless.events.batches import Events

WORKER = WorkerSettings(shards=2, refit_interval=5)
REPLAY_SECONDS = 20


@click.command("demo")
@click.argument("file", required=False, type=INPUT)
@click.option("--seconds", type=click.FloatRange(0), help="Stop this long after the start-up.  [default: at Ctrl-C]")
@click.option(
    "--external",
    is_flag=True,
    help="Use the servers that --kafka and --redis name, with topics and keys that start with PREFIX-demo.",
)
@click.option(
    "--blind-share",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Share of the marketplace's users who are shown no ratings. With --shown-step, the rest see them rounded.",
)
@with_settings(
    files=FileSettings,
    scoring=ScoringSettings,
    recommending=RecommendingSettings,
    http=HttpSettings,
    downloads=DownloadSettings,
    connection=ConnectionSettings,
)
def command(
    file: Path | None,
    seconds: float | None,
    external: bool,
    blind_share: float,
    files: FileSettings,
    scoring: ScoringSettings,
    recommending: RecommendingSettings,
    http: HttpSettings,
    downloads: DownloadSettings,
    connection: ConnectionSettings,
) -> None:
    """Watch herdless score a simulated marketplace, or replay FILE.

    It runs a real Kafka, Redis and worker in a temporary folder and on free ports, and so touches no real data.
    """
    from tempfile import TemporaryDirectory

    from herdless.stack.demo.show import STEP_SECONDS, show
    from herdless.stack.local import LocalStack
    from herdless.stack.ports import free_port, require_free

    seconds = math.inf if seconds is None else seconds
    if external:
        connection = replace(connection, prefix=f"{connection.prefix}-demo", topics=(), fields=())
    else:
        _refuse_flags(_typed(connection), "--external")
        http = replace(HttpSettings(http_port=free_port()), **_typed(http))
    if file is None:
        _refuse_flags(_typed(files).keys() | _typed(scoring).keys() & {"scale"}, "a FILE")
        scoring = replace(scoring, scale=Scale())
    elif blind_share:
        _refuse_flags(["blind_share"], "its own marketplace, and no FILE")
    require_free(http.http_port, "--http-port", http.http_host)
    replay_steps = math.ceil(min(REPLAY_SECONDS, seconds / 3 + 1) / STEP_SECONDS)
    steps = _steps(file, files, scoring, blind_share, replay_steps)

    with LocalStack() as stack:
        if not external:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="herdless-demo-")))
            connection = stack.start_servers(StackSettings(folder, free_port(), free_port()), downloads)
        dashboard = stack.start_worker(environment(connection, WORKER, scoring, recommending, http), http)
        click.echo(f"herdless is ready. Dashboard: {dashboard}")
        source = "a simulated marketplace whose raters herd" if file is None else file
        click.echo(f"Sending {source} to Kafka at {connection.kafka}. Ctrl-C stops.\n")
        stack.stop_only_at_checks()
        for line in show(steps, connection, scoring.scale, seconds, stack.check):
            click.echo(line)


def _steps(
    file: Path | None, files: FileSettings, scoring: ScoringSettings, blind_share: float, count: int
) -> Iterator[list[Events]]:
    from herdless.engine.scoring.model_set import steps_of
    from herdless.files.reading import read_catalog, read_events
    from herdless.stack.demo.marketplace import Marketplace
    from herdless.stack.demo.replay import replay

    scale = scoring.scale
    if file is None:
        return Marketplace(blind_share=blind_share, steps=steps_of(scoring.shown_step, scale)).steps()
    catalog = read_catalog(files.catalog, files) if files.catalog else None
    return replay(read_events(file, "ratings", files, scale), catalog, count)


def _typed(group: Any) -> dict[str, Any]:
    """The settings given as flags. Variables and the TOML file may describe a real deployment."""
    source = click.get_current_context().get_parameter_source
    names = [field.name for field in fields(group) if source(field.name) is ParameterSource.COMMANDLINE]
    return {name: getattr(group, name) for name in names}


def _refuse_flags(names: Iterable[str], needs: str) -> None:
    if flags := ", ".join(sorted(f"--{name.replace('_', '-')}" for name in names)):
        raise InputError(f"The demo takes {flags} only with {needs}.")
