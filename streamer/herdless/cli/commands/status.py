import click

from herdless.cli.options import with_settings
from herdless.settings.service import ConnectionSettings


@click.command()
@click.option("--wait", is_flag=True, help="First wait until all events so far are consumed, refitted and published.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@with_settings(connection=ConnectionSettings)
def command(wait: bool, as_json: bool, connection: ConnectionSettings) -> None:
    """Show lag, dead letters, workers and models."""
    import msgspec

    from herdless.admin.status import read_status
    from herdless.cli.service import deployed, waiting
    from herdless.cli.status_report import print_status
    from herdless.kafka.topics import Topics

    tables, connection = deployed(connection)
    with Topics(connection) as topics:
        if wait:
            with waiting(tables) as waiter:
                waiter.until_settled(topics)
            tables = waiter.tables
        status = read_status(tables, topics)
    if as_json:
        click.echo(msgspec.json.encode(status))
    else:
        print_status(status)
