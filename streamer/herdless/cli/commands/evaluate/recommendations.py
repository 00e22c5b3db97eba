"""`herdless evaluate recommendations`."""

from dataclasses import replace
from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import INPUT, choices_option, figures_option, require_events
from herdless.memory import keep_freed_memory
from herdless.settings.files import FileSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings

COUNT = click.IntRange(1)


@click.command()
@click.argument("file", type=INPUT, required=False)
@choices_option
@click.option("--refit-every", type=COUNT, default=5000, show_default=True, help="Events between refits.")
@click.option(
    "--refresh-every", type=COUNT, default=100, show_default=True, help="Events between updates of popularity."
)
@click.option("--tested", type=COUNT, default=20_000, show_default=True, help="Most events to test, spread evenly.")
@click.option("--periods", type=COUNT, default=4, show_default=True, help="Most refits to test, spread evenly.")
@figures_option
@with_settings(recommending=RecommendingSettings, scoring=ScoringSettings, files=FileSettings)
def command(
    file: Path | None,
    choices: Path | None,
    refit_every: int,
    refresh_every: int,
    tested: int,
    periods: int,
    out: Path | None,
    recommending: RecommendingSettings,
    scoring: ScoringSettings,
    files: FileSettings,
) -> None:
    """Replay FILE in time order, and test the lists and predicted ratings of --policy against simpler ones.

    Each event is predicted before it is learnt from, with the delays of a live service. ± is one standard error.
    """
    require_events(file, choices)

    keep_freed_memory()

    from herdless.evaluation import recommendations as evaluation
    from herdless.evaluation.hits import our_methods
    from herdless.evaluation.replay import Timeline
    from herdless.evaluation.rivals import rivals
    from herdless.evaluation.showing import print_errors, print_hits
    from herdless.files.reading import read_site
    from herdless.files.writing import check_destination, write_records
    from herdless.terminal.progress import working

    if out:
        check_destination(out)
    timeline, settings = Timeline(read_site(file, files, scoring, choices)), replace(recommending, split=())
    with working(f"Replaying {len(timeline):,} events"):
        schedule = evaluation.Schedule(refit_every, refresh_every, tested, periods)
        methods = our_methods(timeline, settings) | rivals(timeline, settings)
        outcomes = evaluation.replay(timeline, settings, methods, schedule)
    hits = evaluation.hit_figures(timeline, outcomes)
    errors = evaluation.error_figures(timeline, outcomes, settings.options)
    if out:
        write_records(hits + errors, out)
    print_hits(hits, settings.list_items)
    print_errors(errors)
