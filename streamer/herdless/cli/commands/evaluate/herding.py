"""`herdless evaluate herding`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import INPUT, choices_option, figures_option
from herdless.errors import InputError
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import ConnectionSettings

if TYPE_CHECKING:
    from herdless.engine.facts.activity import Activity
    from herdless.engine.scoring.model_set import ModelSet

Fitted = tuple["ModelSet", Scale, Callable[[], Iterable["Activity"]]]
"""The models, the scale, and how to read the users."""


@click.command()
@click.argument("file", type=INPUT, required=False)
@choices_option
@click.option(
    "--blind-share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The share of users meant to be blind. Checks the flags, and tests whether hiding changes who rates.",
)
@click.option("--since", type=click.DateTime(), help="When that share began, in UTC.  [default: first blind rating]")
@figures_option
@with_settings(scoring=ScoringSettings, files=FileSettings, connection=ConnectionSettings)
def command(
    file: Path | None,
    choices: Path | None,
    blind_share: float | None,
    since: datetime | None,
    out: Path | None,
    scoring: ScoringSettings,
    files: FileSettings,
    connection: ConnectionSettings,
) -> None:
    """Say whether raters are swayed by the ratings that they see: how much, how surely, and by which design.

    It reads the ratings in FILE, or else those of the running service.
    """
    if choices and not file:
        raise click.UsageError("--choices goes with a FILE of ratings; the running service has its own")
    if ((choices or since) and not blind_share) or math.isnan(blind_share or 0):
        raise click.UsageError("give --blind-share, such as 0.1: --choices and --since are for the checks against it")

    from herdless.engine.scoring.findings import conclude
    from herdless.evaluation.blind_group import check_blind_group
    from herdless.evaluation.herding import findings_of, print_conclusion, print_corrections
    from herdless.events.limits import SECOND
    from herdless.files.writing import check_destination, write_records
    from herdless.terminal.progress import working

    if out:
        check_destination(out)
    scoring = replace(scoring, model="heard")
    models, scale, users = _of_file(file, choices, files, scoring) if file else _of_service(connection, scoring)
    conclusion, prospects = conclude(models.pooled.model, scale), models.pooled.model.prospects
    first_blind = prospects.blind_since if prospects else None
    start = int(since.replace(tzinfo=UTC).timestamp()) * SECOND if since else first_blind
    if blind_share and start is None:
        conclusion.warnings.append("No rating says `blind: true`, so no experiment seems to be running.")
    elif blind_share and start is not None:
        with working("Reading every user"):
            remarks, warnings = check_blind_group(users(), blind_share, start)
        conclusion.details += remarks
        conclusion.warnings += warnings
    if out:
        write_records(findings_of(models, scale), out)
    print_conclusion(conclusion)
    print_corrections(models, scale)


def _of_file(file: Path, choices: Path | None, files: FileSettings, scoring: ScoringSettings) -> Fitted:
    from herdless.files.reading import read_site
    from herdless.terminal.progress import working

    site = read_site(file, files, scoring, choices)
    with working("Measuring"):
        return site.model_set, scoring.scale, lambda: [site.activity]


def _of_service(connection: ConnectionSettings, scoring: ScoringSettings) -> Fitted:
    """A fit of its own, so that it is of the ratings as they are now and changes nothing."""
    from herdless.engine.scoring.model_set import ModelSet
    from herdless.tables.in_force import InForce
    from herdless.tables.reader import TableReader
    from herdless.terminal.progress import working
    from herdless.worker.refit.fitting import fit_scores

    tables = TableReader.connect(connection)
    workers = InForce.load(tables.client, connection.prefix)
    step = scoring.shown_step or (workers.scoring.shown_step if workers else None)
    scoring = replace(scoring, scale=tables.scale, shown_step=step)
    with working("Measuring"):
        models = fit_scores(tables, ModelSet.default(scoring), scoring, 0)
    if not models.categories:
        raise InputError("the service has no ratings yet; send some, or give a FILE")
    return models, tables.scale, tables.scan_activity
