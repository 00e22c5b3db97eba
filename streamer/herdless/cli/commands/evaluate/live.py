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
    """Compare the uptake, click-through and ratings of each arm of a running split.

    The ids in impressions tell which arm served each user. Without impressions, give the workers' --split: it is
    checked against the ids in choices. The last arm is the one that the others are compared with.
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
        results = compare_arms((page.activity() for page in tables.scan_users()), tables.scale, recommending, start)
    if out:
        write_records(results, out)
    print_arms(results)
