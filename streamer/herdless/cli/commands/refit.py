import click

from herdless.cli.options import with_settings
from herdless.settings.service import ConnectionSettings


@click.command()
@click.option("--pin", metavar="CATEGORY", help="Keep this category's present model through later refits.")
@click.option("--revert", metavar="CATEGORY", help="Go back to its model before this one, and pin that.")
@click.option("--unpin", metavar="CATEGORY", help="Let it be refitted again, and refit.")
@with_settings(connection=ConnectionSettings)
def command(pin: str | None, revert: str | None, unpin: str | None, connection: ConnectionSettings) -> None:
    """Refit the models now, or pin a category's model."""
    from herdless.admin.pinning import change_pin
    from herdless.cli.service import waiting
    from herdless.cli.status_report import print_models
    from herdless.kafka.topics import Topics
    from herdless.tables.reader import TableReader

    if sum(map(bool, (pin, revert, unpin))) > 1:
        raise click.UsageError("give only one of --pin, --revert and --unpin")
    tables = TableReader.connect(connection)
    if category := pin or unpin or revert:
        with Topics(connection) as topics:
            change_pin(
                tables,
                topics,
                category,
                lambda models: models.reverted(category) if revert else models.pinned(category, bool(pin)),
            )
    with waiting(tables) as waiter:
        fit = tables.fits.latest() if pin or revert else waiter.for_refit(force=True)
        waiter.for_models(fit)
    print_models(tables.model_records())
