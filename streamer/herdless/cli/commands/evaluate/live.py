"""`herdless evaluate live`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import figures_option
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.service import ConnectionSettings


@click.command()
@click.option("--since", type=click.DateTime(), help="When the split began, in UTC. Earlier events are left out.")
@figures_option
@with_settings(recommending=RecommendingSettings, connection=ConnectionSettings)
def command(
    since: datetime | None, out: Path | None, recommending: RecommendingSettings, connection: ConnectionSettings
) -> None:
    """Compare the uptake and ratings of each policy in a running split.

    Give the same --split as the workers have. Its last policy is the control.
    """
    from herdless.evaluation.live import compare_arms
    from herdless.evaluation.showing import print_arms
    from herdless.events.limits import EARLIEST, SECOND
    from herdless.files.writing import check_destination, write_records
    from herdless.tables.reader import TableReader
    from herdless.terminal.progress import working

    if out:
        check_destination(out)
    tables = TableReader.connect(connection)
    start = int(since.replace(tzinfo=UTC).timestamp()) * SECOND if since else EARLIEST
    with working("Reading every user"):
        results = compare_arms(tables.scan_activity(), tables.scale, recommending, start)
    if out:
        write_records(results, out)
    print_arms(results)
    if not any(result.value for result in results[: len(recommending.arms)]):
        click.echo("No choice has carried a recommendation_id. Copy it from the list into each choice that came of it.")
