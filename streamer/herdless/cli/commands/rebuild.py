from pathlib import Path

import click

from herdless.cli.options import parsed_by, with_settings
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings


@click.command()
@click.option(
    "--scale", type=parsed_by(Scale.parse), metavar="LOW:HIGH[:STEP]", envvar="HERDLESS_SCALE", help="The new scale."
)
@click.option("--shards", type=click.IntRange(1, 1024), envvar="HERDLESS_SHARDS", help="The new number of shards.")
@click.option(
    "--from",
    "export",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="An export, for events that Kafka no longer holds.",
)
@click.option("--revert", is_flag=True, help="Go back to the events, scale and shards from before the last rebuild.")
@click.option("--accept-loss", is_flag=True, help="Switch even though some events are missing from the new tables.")
@with_settings(connection=ConnectionSettings)
def command(
    scale: Scale | None,
    shards: int | None,
    export: Path | None,
    revert: bool,
    accept_loss: bool,
    connection: ConnectionSettings,
) -> None:
    """Build new tables from the input topics while the old ones serve, and switch if nothing is missing."""
    from herdless.memory import suit_batches
    from herdless.rebuild.procedure import Request, rebuild
    from herdless.terminal.progress import working

    suit_batches()
    with working("Rebuilding") as describe:
        request = Request(scale, shards, export, revert, accept_loss)
        outcome = rebuild(connection, request, lambda doing: describe(f"Rebuilding: {doing}"))
    click.echo(f"Switched to new tables with scale {outcome.deployment.scale} and {outcome.deployment.shards} shards.")
    if outcome.lost:
        click.echo(f"Lost: {'; '.join(outcome.lost)}.")
    elif outcome.compared:
        click.echo("They hold all that the old ones did.")
    if outcome.compared:
        click.echo("For a day, `herdless rebuild --revert` goes back.")
    click.echo("Start any workers that have stopped; `herdless status --wait` returns once all is published.")
