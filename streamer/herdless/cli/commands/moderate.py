from typing import Any

import click

from herdless.cli.options import with_settings
from herdless.errors import InputError
from herdless.settings.service import ConnectionSettings


@click.command()
@click.argument("item", required=False)
@click.option("--start", metavar="TIME", help="The start of the campaign, if ITEM has several.")
@click.option("--verdict", type=click.Choice(["fake", "genuine", "undo"]), help="Send this verdict on it.")
@click.option("--state", type=click.Choice(["open", "fake", "genuine", "all"]), help="Which to list.  [default: open]")
@click.option("--count", type=click.IntRange(1), default=50, show_default=True, help="Campaigns, or ratings, to list.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, as the API gives it.")
@with_settings(connection=ConnectionSettings)
def command(
    item: str | None,
    start: str | None,
    verdict: Any,
    state: Any,
    count: int,
    as_json: bool,
    connection: ConnectionSettings,
) -> None:
    """List the campaigns that await a verdict, show the raters of ITEM's, or give a verdict on it.

    None of a fake campaign's ratings count in the score, and all of a genuine one's do.
    """
    if item is None and (start or verdict):
        raise click.UsageError("--start and --verdict need an ITEM")
    if item is not None and state:
        raise click.UsageError("--state filters the list of campaigns, so it takes no ITEM")

    import msgspec

    from herdless.admin.moderation.cases import find_campaign, read_case
    from herdless.admin.moderation.queue import QueueReader
    from herdless.admin.moderation.verdicts import send_verdict
    from herdless.cli.moderation_report import print_case, print_queue, print_verdict
    from herdless.cli.service import deployed

    tables, connection = deployed(connection)
    if (models := tables.fits.scores()) is None:
        raise InputError("no model has been fitted yet; run `herdless status --wait` first")
    if item is None:
        queue = QueueReader(tables, models).read(None if state == "all" else state or "open", None, count)
        return click.echo(msgspec.json.encode(queue)) if as_json else print_queue(queue)
    found = find_campaign(tables, models, item, start)
    if verdict is None:
        case = read_case(tables, found, count)
        return click.echo(msgspec.json.encode(case)) if as_json else print_case(case)
    sent = send_verdict(connection, tables.scale, item, found.alert.start, found.alert.end, verdict)
    return click.echo(msgspec.json.encode(sent)) if as_json else print_verdict(found.alert, sent)
