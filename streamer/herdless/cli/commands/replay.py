from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.settings.service import ConnectionSettings

SHOWN_REASONS = 10


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@click.option("--dry-run", is_flag=True, help="Only say what would happen.")
@with_settings(connection=ConnectionSettings)
def command(file: Path | None, dry_run: bool, connection: ConnectionSettings) -> None:
    """Read the dead letters again, after mending a setting or the letters themselves.

    FILE holds lines from `herdless watch dead-letters`, with their values mended. Without it, the dead letters are read
    as they are. Each keeps the time and order that its record had, so it undoes no later edit or erasure, and replaying
    it twice changes nothing. The exit status is 1 if any is refused again.
    """
    from herdless.admin.replaying import Replay, letters_in_file, letters_in_topic
    from herdless.cli.service import deployed
    from herdless.terminal.printing import printable

    tables, connection = deployed(connection)
    outcome = Replay(connection, tables, dry_run).replay(
        letters_in_file(file) if file else letters_in_topic(connection)
    )
    counts = f"{outcome.accepted:,} accepted, {outcome.skipped:,} skipped, {outcome.refused.total():,} refused again"
    click.echo(f"Dead letters: {counts}." + " Nothing was sent." * dry_run)
    if outcome.erased:
        click.echo(f"Left out {outcome.erased:,} events of users who have been erased.")
    for reason, count in outcome.refused.most_common(SHOWN_REASONS):
        click.echo(f"{count:>8,}  {printable(reason)}")
    if outcome.refused:
        raise SystemExit(1)
