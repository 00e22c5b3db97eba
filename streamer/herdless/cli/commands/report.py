"""`herdless report`."""

from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import INPUT, OUTPUT
from herdless.settings.files import FileSettings
from herdless.settings.scoring import ScoringSettings


@click.command()
@click.argument("file", type=INPUT)
@click.option("--out", type=OUTPUT, default="report.html", show_default=True, help="The page to write.")
@with_settings(scoring=ScoringSettings, files=FileSettings)
def command(file: Path, out: Path, scoring: ScoringSettings, files: FileSettings) -> None:
    """Write one page on which items are overrated, and why. It opens in a browser, offline."""
    from herdless.files.reading import read_site
    from herdless.files.writing import check_destination, replacing
    from herdless.pages.report import render
    from herdless.terminal.progress import working

    check_destination(out)
    site = read_site(file, files, scoring)
    with working("Fitting the models and drawing the report"):
        page = render(site, click.format_filename(file.name))
    with replacing(out) as written:
        written.write(page)
    click.echo(f"Wrote {click.format_filename(out)}. Open it in a browser.", err=True)
